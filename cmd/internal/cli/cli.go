// Package cli is the command line, with a file for each noun. A command turns
// flags into a call to the engine and prints the answer; the rules are the engine's.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cluster/tortuga/engine/answers"
	"cluster/tortuga/store/model"
)

// version is set by the build.
var version = "development"

// Commands in this group are new with this Tortuga and too generally named to
// stand alone in $PATH. All others also run under their bare names.
const engineGroup = "Engine"

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "tortuga",
		Short: "Turn machines into a cluster",
		Long: "Tortuga turns machines into a cluster. Run it without a command for the workbench,\n" +
			"or try 'tortuga demo'. All state is under $TORTUGA_ROOT (default /opt/tortuga).",
		Version:       version,
		RunE:          run(openWorkbench),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Name}} version: {{.Version}}\n")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{engineGroup, []*cobra.Command{setup(), demoCommand(), status(), events(), serve(), stop()}},
		{"Networks", []*cobra.Command{addNIC(), addNetwork(), updateNetwork(), getNetworkList()}},
		{"Kits", []*cobra.Command{installOSKit(), getKitList(), enableComponent(), disableComponent()}},
		{"Profiles", []*cobra.Command{createHardwareProfile(), updateHardwareProfile(), getHardwareProfileList(),
			createSoftwareProfile(), updateSoftwareProfile(), getSoftwareProfileList(), setProfileMapping(), deleteProfileMapping()}},
		{"Nodes", []*cobra.Command{addNodes(), getNodeStatus(), getNodeRequests(), updateNodeStatus(), rebootNode(), deleteNode()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	for _, command := range append(root.Commands(), root) {
		command.Version = version
		command.Flags().BoolP("version", "V", false, "print the version")
		if command.Args == nil && command != root {
			command.Args = noArguments
		}
	}
	return root
}

func noArguments(command *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case command.Flags().Lookup("node") != nil:
		return fmt.Errorf("%s takes no arguments; name nodes with --node %s", command.Name(), args[0])
	}
	return fmt.Errorf("%s takes only flags, not %q", command.Name(), args[0])
}

// bareNames maps each link in $TORTUGA_ROOT/bin to its command.
func bareNames(root *cobra.Command) map[string]string {
	names := map[string]string{"tortuga-setup": "setup"}
	for _, command := range root.Commands() {
		if command.GroupID != engineGroup && command.GroupID != "" {
			names[command.Name()] = command.Name()
		}
	}
	return names
}

// Main runs a command line and returns the exit status.
func Main(argv []string) int {
	if argv[0] == answers.RendererName {
		return answers.RendererMain()
	}
	root, args := newRoot(), argv[1:]
	if command, bare := bareNames(root)[filepath.Base(argv[0])]; bare {
		args = slices.Insert(args, 0, command)
	}
	command, _, err := root.Find(args)
	if err == nil {
		args, err = expandPrefixes(command, args)
	}
	if err == nil {
		root.SetArgs(args)
		command, err = root.ExecuteC()
	}
	if err == nil {
		return 0
	}
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		fmt.Fprintln(os.Stderr, model.Printable(strings.TrimSuffix(line, "\n")))
	}
	if failure, ran := errors.AsType[*model.Error](err); ran {
		return int(failure.Code)
	}
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	return 2
}

// usageError is a mistake in the command line that cobra could not see.
type usageError string

func (e usageError) Error() string { return string(e) }

// run gives every failure of a command's body an exit code, which is how Main
// tells it from a usage error.
func run(body func(*invocation) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		in, err := newInvocation(command, args)
		if err == nil {
			err = errors.Join(body(in), in.out.Flush())
		}
		if _, usage := errors.AsType[usageError](err); err == nil || usage {
			return err
		}
		return model.AsError(err)
	}
}
