package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/google/renameio/v2"

	"cluster/tortuga/engine/api"
)

const (
	installedAgent = "usr/local/sbin/tortuga-agent"
	unitDir        = "etc/systemd/system/"
)

// The agent follows sshd, so that Installed means that an admin can log in. What its commands start outlives it.
var units = map[string]string{"tortuga-agent.service": `[Unit]
Description=Tortuga agent
After=tortuga-network.service network.target ssh.service sshd.service

[Service]
ExecStart=/` + installedAgent + ` run
Restart=always
RestartSec=10
KillMode=process

[Install]
WantedBy=multi-user.target
`, "tortuga-network.service": `[Unit]
Description=Addresses from Tortuga
After=systemd-udev-trigger.service
Before=network.target
Wants=network.target

[Service]
Type=oneshot
ExecStartPre=-udevadm settle --timeout=30
ExecStart=-/` + installedAgent + ` restore

[Install]
WantedBy=multi-user.target
`}

// installService copies this program into a root and has systemd start it.
func (s system) installService() error {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	err = s.replace(installedAgent, program, 0o755)
	for name, unit := range units {
		link, linkErr := s.place(unitDir+"multi-user.target.wants/"+name, 0o755)
		err = errors.Join(err, linkErr, s.replace(unitDir+name, []byte(unit), 0o644), renameio.Symlink("/"+unitDir+name, link))
	}
	return err
}

// Install runs at the end of an OS installation, whose new system is at root.
// Enrolling tells the engine to boot the node from disk, so it comes after all that a boot needs.
func Install(ctx context.Context, root, join string) error {
	return enrolInstalled(ctx, Sandbox(root), join)
}

func enrolInstalled(ctx context.Context, machine Machine, join string) error {
	root := machine.Root()
	state := filepath.Join(root, StateDir)
	// The key must outlast a power cut too, since the token will be bound to it.
	if _, err := loadCredentials(state, join); err != nil {
		return err
	} else if err := errors.Join(system(root).installService(), flush(root), flush(state)); err != nil {
		return err
	}
	s, err := openSession(ctx, state, join)
	if err != nil {
		return err
	}
	defer s.close()
	// Now, so that they are there before the first service starts. The agent tries again then, and reports what fails.
	if config, err := call(ctx, s, api.GetConfig, api.Platform{Arch: ownArch()}); err == nil {
		_, _ = apply(ctx, config, machine)
	}
	return nil
}

// Join makes the running system a node, and starts the agent's service on it.
func Join(ctx context.Context, join string) error {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return errors.New("this system does not run systemd; have its init start 'tortuga-agent run --join TOKEN' instead")
	}
	s, err := openSession(ctx, "/"+StateDir, join)
	if err != nil {
		return err
	}
	s.close()
	if err := system("/").installService(); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, "sh", "-c", "systemctl daemon-reload && systemctl restart tortuga-agent").CombinedOutput(); err != nil {
		return fmt.Errorf("the node is enrolled, but its agent did not start: %s", output)
	}
	return nil
}
