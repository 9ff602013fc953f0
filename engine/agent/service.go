package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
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
func (s system) installService() error {
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	link, err := s.place(unitLink, 0o755)
	if err != nil {
		return err
	}
	return errors.Join(s.replace(installedAgent, program, 0o755), s.replace(unitFile, []byte(unit), 0o644), renameio.Symlink("/"+unitFile, link))
}

// Install runs at the end of an OS installation, whose new system is at root.
// Enrolling comes last, because it tells the engine to boot the node from disk.
func Install(ctx context.Context, root, join string) error {
	if err := system(root).installService(); err != nil {
		return err
	}
	folder, err := os.Open(root)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := unix.Syncfs(int(folder.Fd())); err != nil {
		return err
	}
	s, err := openSession(ctx, filepath.Join(root, StateDir), join)
	if err == nil {
		s.close()
	}
	return err
}
