// Package adapters is how the engine talks to resource adapters, and the rules
// for the settings that they describe.
package adapters

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"cluster/tortuga/store/model"
)

// Describe asks an adapter's program for its settings.
func Describe(ctx context.Context, program string) (adapter model.Adapter, err error) {
	output, err := Run(ctx, Call{Program: program, Args: []string{"describe"}, Limit: 30 * time.Second})
	if err != nil {
		return adapter, err
	}
	decoder := json.NewDecoder(bytes.NewReader(output))
	decoder.DisallowUnknownFields() // a mistyped "secret" must not leave a password in the clear
	if err := decoder.Decode(&adapter); err != nil {
		return adapter, fmt.Errorf("its answer is not a description in JSON: %w", err)
	}
	return adapter, checkDescription(&adapter)
}

func checkDescription(adapter *model.Adapter) error {
	types := []model.SettingType{"", model.StringSetting, model.IntegerSetting, model.BooleanSetting, model.FileSetting, model.TagsSetting}
	for i, setting := range adapter.Settings {
		unknown := func(key string) bool { return adapter.Setting(key) == nil }
		switch {
		case !model.Word(setting.Key, "_-.") || setting.Key != strings.ToLower(setting.Key) || adapter.Setting(setting.Key) != &adapter.Settings[i]:
			return fmt.Errorf("the key %q is repeated, or is not a word in lower case", setting.Key)
		case !slices.Contains(types, setting.Type):
			return fmt.Errorf("the type of [%s] is not one of %v", setting.Key, types[1:])
		case slices.ContainsFunc(slices.Concat(setting.Requires, setting.Excludes), unknown):
			return fmt.Errorf("[%s] requires or excludes a key that is not described", setting.Key)
		}
	}
	return nil
}

// Call is one run of a program: an adapter, a hook or a tool.
type Call struct {
	Program string
	Args    []string
	Input   []byte
	Dir     string
	// Env is added to the engine's.
	Env []string
	// Secrets are kept out of the error.
	Secrets []string
	Limit   time.Duration
}

// Run returns a program's output. At the deadline it ends the program's children too.
func Run(ctx context.Context, c Call) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Limit)
	defer cancel()
	var output, complaints bounded
	command := exec.CommandContext(ctx, c.Program, c.Args...)
	command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = bytes.NewReader(c.Input), &output, &complaints, time.Second
	command.Dir = c.Dir
	// In a session of its own, it has no terminal to ask for a password on.
	command.Env, command.SysProcAttr = append(command.Environ(), c.Env...), &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	switch err := command.Run(); {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("it did not finish in %s", c.Limit)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // that only means it left a child running
		return nil, fmt.Errorf("%w: %s", err, model.Clip(strings.TrimSpace(conceal(string(complaints), c.Secrets)), 400))
	}
	return output, nil
}

// bounded keeps the first megabyte that is written to it.
type bounded []byte

func (b *bounded) Write(data []byte) (int, error) {
	*b = append(*b, data[:min(len(data), 1<<20-len(*b))]...)
	return len(data), nil
}
