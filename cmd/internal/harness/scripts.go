package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts runs each testscript file of a folder against a root of its own,
// with the commands' bare names in PATH. "exits N COMMAND" checks a failure's status.
func Scripts(t *testing.T, dir string, prepare func(*testscript.Env) error) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			root, first := filepath.Join(env.WorkDir, "root"), filepath.Join(env.WorkDir, ".first")
			env.Setenv("TORTUGA_ROOT", root)
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("PATH", filepath.Join(root, "bin")+":"+first+":"+env.Getenv("PATH"))
			program := filepath.Join(Programs, "tortuga")
			env.Defer(func() {
				stop := exec.Command(program, "stop")
				stop.Env = []string{"TORTUGA_ROOT=" + root}
				_ = stop.Run()
			})
			// Setup makes all the other links.
			return errors.Join(os.Mkdir(first, 0o755), os.Symlink(program, filepath.Join(first, "tortuga-setup")), prepare(env))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if failure, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(failure.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}
