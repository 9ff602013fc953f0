package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	installedAgent = "usr/local/sbin/tortuga-agent"
	unitFile       = "etc/systemd/system/tortuga-agent.service"
	unitLink       = "etc/systemd/system/multi-user.target.wants/tortuga-agent.service"
)

// The agent follows sshd, so that Installed means that an admin can log in.
const unit = `[Unit]
Description=Tortuga agent
After=network.target ssh.service sshd.service

[Service]
ExecStart=/` + installedAgent + ` run
Restart=always
RestartSec=10

[Install]
WantedBy=multi-user.target
`

// installService copies this program into a root and has systemd start it.
func installService(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	err = errors.Join(replace(root, installedAgent, program, 0o755), replace(root, unitFile, []byte(unit), 0o644), root.MkdirAll(path.Dir(unitLink), 0o755))
	if linkErr := root.Symlink("/"+unitFile, unitLink); !errors.Is(linkErr, fs.ErrExist) {
		err = errors.Join(err, linkErr)
	}
	return err
}

// Install runs at the end of an OS installation, whose new system is at root.
// Enrolling comes last, because it tells the engine to boot the node from disk.
func Install(ctx context.Context, root, join string) error {
	if err := installService(root); err != nil {
		return err
	}
	system, err := os.Open(root)
	if err != nil {
		return err
	}
	defer system.Close()
	if err := unix.Syncfs(int(system.Fd())); err != nil {
		return err
	}
	s, err := openSession(ctx, filepath.Join(root, StateDir), join)
	if err == nil {
		s.close()
	}
	return err
}
