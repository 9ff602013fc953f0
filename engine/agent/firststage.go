package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

const newRoot = "/sysroot"

var kernelMounts = map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs"}

// TakeOverInInitramfs does not return if the kernel started this process, as
// the init or the modprobe of one of our diskless boots.
func TakeOverInInitramfs() {
	switch _, err := os.Stat("/" + api.BootInfoFile); {
	case err != nil:
	case os.Getpid() == 1:
		bootOrRestart()
	case os.Args[0] == modprobePath:
		modprobe(os.Args[len(os.Args)-1])
		os.Exit(0)
	}
}

// bootOrRestart builds the root in memory and hands over to its init. It touches no disk.
func bootOrRestart() {
	err := firstStage(context.Background())
	fmt.Printf("\nTortuga cannot boot this node: %v\nRestarting in 30 seconds.\n", err)
	time.Sleep(30 * time.Second)
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART)
	os.Exit(1)
}

func firstStage(ctx context.Context) error {
	for dir, kind := range kernelMounts {
		if err := mount(kind, dir, ""); err != nil {
			return err
		}
	}
	var info api.BootInfo
	data, err := os.ReadFile("/" + api.BootInfoFile)
	if err := errors.Join(err, json.Unmarshal(data, &info)); err != nil {
		return err
	}
	if err := raiseNetwork(ctx, info.Link); err != nil {
		return err
	}
	if err := mount("tmpfs", newRoot, "mode=0755,size=80%,nr_inodes=0"); err != nil {
		return err
	}
	slog.Info("Tortuga is fetching the root image", "address", info.Link.Address)
	web := &http.Client{Transport: &http.Transport{}}
	if info.Install != nil {
		return installToDisk(ctx, info, web)
	}
	if err := PrepareRoot(ctx, info.Join, Host(newRoot), web); err != nil {
		return err
	}
	if err := system(newRoot).installService(); err != nil {
		return err
	} else if err := label(ctx, newRoot); err != nil {
		if s, openErr := openSession(ctx, filepath.Join(newRoot, StateDir), ""); openErr == nil {
			return s.fail(ctx, err)
		}
		return err
	}
	if err := switchRoot(); err != nil {
		return fmt.Errorf("switching to the new root: %w", err)
	}
	return startInit()
}

func mount(kind, dir, options string) error {
	if err := errors.Join(os.MkdirAll(dir, 0o755), unix.Mount(kind, dir, kind, 0, options)); err != nil {
		return fmt.Errorf("mounting %s: %w", dir, err)
	}
	return nil
}

// switchRoot frees the initramfs, and with it the spent token.
func switchRoot() (err error) {
	for _, name := range []string{api.BootInfoFile, api.AgentFile, model.DriverDir, "lib"} {
		err = errors.Join(err, os.RemoveAll("/"+name))
	}
	for dir := range kernelMounts {
		err = errors.Join(err, os.MkdirAll(newRoot+dir, 0o755), unix.Mount(dir, newRoot+dir, "", unix.MS_MOVE, ""))
	}
	return errors.Join(err, os.Chdir(newRoot), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), os.Chdir("/"))
}

func startInit() error {
	const initPath = "/sbin/init"
	// Only systemd reads our unit. Beside any other init the agent just runs.
	if target, _ := filepath.EvalSymlinks(initPath); filepath.Base(target) != "systemd" {
		agent := exec.Command("/"+installedAgent, "run")
		agent.Stdout, agent.Stderr, agent.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setsid: true}
		if err := agent.Start(); err != nil {
			return err
		}
	}
	return fmt.Errorf("starting %s: %w", initPath, unix.Exec(initPath, append([]string{initPath}, os.Args[1:]...), os.Environ()))
}
