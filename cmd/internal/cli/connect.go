package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// connect reaches the engine of a root that has a store.
func (in *invocation) connect() error {
	if _, err := os.Stat(in.root.Store()); in.client == nil && errors.Is(err, fs.ErrNotExist) {
		return in.root.NotSetUp()
	}
	return in.connectOrCreate()
}

func (in *invocation) connectOrCreate() error {
	if in.client != nil {
		return nil
	}
	running, err := in.attach()
	if err == nil && !running {
		err = in.startEngine()
	}
	return err
}

// attach sets the client if the engine is running, and starts nothing.
func (in *invocation) attach() (running bool, err error) {
	err = api.WithShortPath(in.root.Socket(), func(path string) error {
		conn, err := net.Dial("unix", path)
		if err != nil {
			return err
		}
		in.client = api.Local(in.root.Socket())
		return conn.Close()
	})
	if errors.Is(err, fs.ErrPermission) {
		return false, in.notOwner()
	}
	return err == nil, nil
}

func (in *invocation) notOwner() error {
	return model.Errorf(model.NotAuthorised, "This user does not own %s; run as its owner (try sudo), or set TORTUGA_ROOT to a folder of yours", in.root)
}

// startEngine leaves an engine running in a session of its own, so that it
// outlives this command and the SSH connection.
func (in *invocation) startEngine() error {
	if err := in.root.Create(); errors.Is(err, fs.ErrPermission) {
		return in.notOwner()
	} else if err != nil {
		return err
	}
	if info, err := os.Stat(in.root.Var()); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return in.notOwner() // an engine run by root would leave files that the owner cannot use
	}
	for deadline := time.Now().Add(time.Minute); ; {
		output, err := in.launch()
		// Another command's engine may hold the store while it starts or stops.
		if err != nil || in.client != nil {
			return err
		} else if !strings.Contains(output, store.ErrLocked.Error()) || time.Now().After(deadline) {
			return fmt.Errorf("the engine did not start: %s", output)
		}
	}
}

// launch returns when an engine answers, or with the output of one that exited.
func (in *invocation) launch() (output string, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	log, err := os.OpenFile(in.root.Log(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return "", err
	}
	defer log.Close()
	start, _ := log.Seek(0, io.SeekEnd)
	engine := &exec.Cmd{Path: program, Args: []string{"tortuga", "serve"}, Dir: "/", Env: append(os.Environ(), "TORTUGA_ROOT="+string(in.root)),
		Stdout: log, Stderr: log, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if err := engine.Start(); err != nil {
		return "", err
	}
	exited := make(chan error, 1)
	go func() { exited <- engine.Wait() }()
	for {
		if running, err := in.attach(); running || err != nil {
			return "", err
		}
		select {
		case <-exited:
			text, err := io.ReadAll(io.NewSectionReader(log, start, 4096))
			return strings.TrimSpace(string(text)), err
		case <-time.After(2 * time.Millisecond):
		}
	}
}
