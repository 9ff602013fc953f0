//go:build lab

package lab

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const apartVariable = "TORTUGA_LAB_APART"

// apart runs a test in namespaces of its own, beside others, so that the daemons which Puppet starts end with it.
// The system's folders are overlaid there.
func apart(t *testing.T, test func()) {
	if os.Getenv(apartVariable) == t.Name() {
		sh(t, `for dir in %s; do mkdir -p /run/pristine$dir /run/layers$dir/upper /run/layers$dir/work; mount --bind -o ro $dir /run/pristine$dir
			mount -t overlay overlay -o lowerdir=$dir,upperdir=/run/layers$dir/upper,workdir=/run/layers$dir/work $dir; done`, systemFolders)
		blockCloudFacts(t)
		test()
		return
	}
	t.Parallel()
	command := isolated(os.Args[0], "-test.v", "-test.timeout=15m", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), apartVariable+"="+t.Name())
	output, err := command.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fail()
	}
}

const systemFolders = "/etc /home /opt /root /srv /usr /var"

// isolated is a program in new namespaces, with no route out.
func isolated(args ...string) *exec.Cmd {
	const enter = `mount -t tmpfs tmpfs /run && ip link set lo up && hostname head && "$@"`
	command := exec.Command("unshare", append([]string{"--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", enter, "sh"}, args...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}
