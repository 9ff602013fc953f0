package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cluster/tortuga/store/model"
)

var errVersion = errors.New("the version was asked for")

// commonFlags adds those whose names some commands use for something else.
func commonFlags(command *cobra.Command) {
	command.InitDefaultHelpFlag()
	if flags := command.Flags(); flags.Lookup("version") == nil {
		flags.BoolP("version", "V", false, "print the version")
	}
}

// expandFlags rewrites a command line in the ways that scripts for Univa's
// Tortuga expect: any unique prefix is a long flag, -? is -h, and unless the
// command has its own, -v is -V and -d is --debug.
func expandFlags(command *cobra.Command, args []string) ([]string, error) {
	flags, expanded := command.Flags(), slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		var flag *pflag.Flag
		switch arg := args[i]; {
		case arg == "-V" || arg == "-v" && flags.ShorthandLookup("v") == nil:
			return nil, errVersion
		case arg == "-?":
			expanded[i] = "-h"
		case arg == "-d" && flags.ShorthandLookup("d") == nil:
			expanded[i], flag = "--debug", flags.Lookup("debug")
		case len(arg) == 2 && arg[0] == '-':
			flag = flags.ShorthandLookup(arg[1:])
		case strings.HasPrefix(arg, "--"):
			name, _, hasValue := strings.Cut(arg[2:], "=")
			found, err := flagByPrefix(command, name)
			if err != nil {
				return nil, err
			} else if found.Shorthand == "V" {
				return nil, errVersion
			}
			if expanded[i] = "--" + found.Name + arg[2+len(name):]; !hasValue {
				flag = found
			}
		}
		if flag != nil && flag.NoOptDefVal == "" {
			i++ // its value stays as it is
		}
	}
	return expanded, nil
}

// flagByPrefix prefers the command's own flags to those that all commands have.
func flagByPrefix(command *cobra.Command, prefix string) (*pflag.Flag, error) {
	flags := command.Flags()
	if exact := flags.Lookup(prefix); exact != nil {
		return exact, nil
	}
	var all, own, common []string
	flags.VisitAll(func(flag *pflag.Flag) {
		name := flag.Name
		if flag.Hidden && flags.Lookup(flag.Usage) != nil {
			name = flag.Usage // an alias is no rival of its original
		}
		switch all = append(all, "--"+name); {
		case !strings.HasPrefix(flag.Name, prefix) || slices.Contains(own, name):
		case command.Root().PersistentFlags().Lookup(name) == flag || flag.Shorthand == "V" || name == "help":
			common = append(common, name)
		default:
			own = append(own, name)
		}
	})
	if own == nil {
		own = common
	}
	switch len(own) {
	case 0:
		return nil, fmt.Errorf("unknown flag: --%s%s", prefix, model.DidYouMean("--"+prefix, slices.Values(all)))
	case 1:
		return flags.Lookup(own[0]), nil
	}
	return nil, fmt.Errorf("--%s could be --%s", prefix, strings.Join(own, " or --"))
}
