package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cluster/tortuga/store/model"
)

// expandPrefixes completes any unique prefix of a long flag, as scripts
// written for Univa's Tortuga expect.
func expandPrefixes(command *cobra.Command, args []string) ([]string, error) {
	command.InitDefaultHelpFlag()
	flags, expanded := command.Flags(), slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		long, isLong := strings.CutPrefix(args[i], "--")
		if !isLong {
			continue
		}
		name, _, hasValue := strings.Cut(long, "=")
		var matches []string
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Name == name || strings.HasPrefix(flag.Name, name) && flags.Lookup(name) == nil {
				matches = append(matches, flag.Name)
			}
		})
		if len(matches) > 1 {
			return nil, fmt.Errorf("--%s could be --%s", name, strings.Join(matches, " or --"))
		} else if len(matches) == 1 {
			expanded[i] = "--" + matches[0] + long[len(name):]
			if !hasValue && flags.Lookup(matches[0]).NoOptDefVal == "" {
				i++ // its value stays as it is
			}
		}
	}
	return expanded, nil
}

// optional declares a flag whose target stays nil unless it is given.
func optional[T any](flags *pflag.FlagSet, target **T, name string, parse func(string) (T, error), usage string) {
	flags.Func(name, usage, func(text string) error {
		value, err := parse(text)
		*target = &value
		return err
	})
}

func verbatim(text string) (string, error) { return text, nil }

func parseNumber(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil {
		return 0, usageError("give a whole number")
	}
	return number, nil
}

// choice declares a flag without an argument that sets target to value.
func choice[T any](flags *pflag.FlagSet, target **T, name string, value T, usage string) {
	flags.BoolFunc(name, usage, func(text string) error {
		if text != "true" {
			return usageError("it takes no value")
		}
		*target = &value
		return nil
	})
}

// yesOrNo declares --NAME and --no-NAME.
func yesOrNo(flags *pflag.FlagSet, target **bool, name, usage string) {
	choice(flags, target, name, true, usage)
	choice(flags, target, "no-"+name, false, "the opposite of --"+name)
}

// alias declares another, unlisted name for a flag.
func alias(flags *pflag.FlagSet, name, original string) {
	flags.Func(name, "", func(text string) error { return flags.Set(original, text) })
	flags.Lookup(name).Hidden = true
}

// ignored accepts switches of Univa's Tortuga that have nothing to do here.
func ignored(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Bool(name, false, "")
		flags.Lookup(name).Hidden = true
	}
}

func required(command *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(command.MarkFlagRequired(name))
	}
}

// nodesFlag declares --node, whose repeats add up.
func nodesFlag(flags *pflag.FlagSet, spec *string, shorthand, usage string) {
	flags.FuncP("node", shorthand, usage, func(text string) error {
		if strings.TrimSpace(text) == "" {
			return usageError("name at least one node")
		}
		*spec = strings.TrimPrefix(*spec+","+text, ",")
		return nil
	})
}

func tagsFlag(flags *pflag.FlagSet, tags *model.Tags) {
	flags.Func("tags", "set tags, as `KEY=VALUE`[,KEY=VALUE]", func(text string) error {
		for pair := range strings.SplitSeq(text, ",") {
			key, value, found := strings.Cut(pair, "=")
			if !found || key == "" {
				return usageError("write each tag as KEY=VALUE")
			}
			*tags = tags.With(model.Tags{key: value}, nil)
		}
		return nil
	})
}

func tagFilterFlag(flags *pflag.FlagSet, filters *[]string) {
	flags.StringArrayVar(filters, "tag", nil, "only those with this tag, as `KEY`[=VALUE]; repeat for any of several")
}

// secret reads a flag's value, which may be @FILE to keep it out of ps.
func secret(value string) (string, error) {
	path, indirect := strings.CutPrefix(value, "@")
	if !indirect {
		return value, nil
	}
	text, err := readText(path)
	if text = strings.TrimRight(text, "\r\n"); err == nil && text == "" {
		err = model.Errorf(model.InvalidArgument, "%s is empty; put the secret in it", path)
	}
	return text, err
}

// readText reads a file, or standard input for "-".
func readText(path string) (text string, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return "", model.Errorf(model.FileMissing, "Cannot %v; check the path", err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), model.MaxTextBytes+1))
	if len(data) > model.MaxTextBytes {
		return "", model.Errorf(model.InvalidArgument, "%s is larger than the limit of %d MB; split it", path, model.MaxTextBytes>>20)
	}
	return string(data), err
}
