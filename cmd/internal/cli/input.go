package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/term"

	"cluster/tortuga/engine/api/formats"
	"cluster/tortuga/store/model"
)

// openFile opens a file, or standard input for "-".
func openFile(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, model.Errorf(model.FileMissing, "Cannot %v; check the path", err)
	}
	return file, nil
}

func readText(path string) (string, error) {
	file, err := openFile(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return formats.ReadText(file, path)
}

// readFile parses a text file, and names it in any error.
func readFile[T any](path string, parse func(string) (T, error)) (parsed T, err error) {
	text, err := readText(path)
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(text); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return parsed, err
}

// secret reads a flag's value, which may be @FILE to keep it out of ps.
func secret(value string) (string, error) {
	path, indirect := strings.CutPrefix(value, "@")
	if !indirect || strings.HasPrefix(path, "@") {
		return path, nil
	}
	// What follows the @ is not repeated, since it may be the secret itself.
	if _, err := os.Stat(path); err != nil && path != "-" {
		return "", model.Errorf(model.FileMissing, "Cannot read the file named after @ (%v); check its path, or write @@ for a value that starts with @", errors.Unwrap(err))
	}
	text, err := readText(path)
	if text = strings.TrimRight(text, "\r\n"); err == nil && text == "" {
		err = model.Errorf(model.InvalidArgument, "%s is empty; put the secret in it", path)
	}
	return text, err
}

// onInstaller makes a path absolute, unless it is a URL or is for another machine.
func (in *invocation) onInstaller(path string) (string, error) {
	if path == "" || in.remote || strings.Contains(path, "://") {
		return path, nil
	}
	return filepath.Abs(path)
}

// onInterrupt says what carries on in the engine if the user gives up waiting.
func onInterrupt(message string) (release func()) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		if _, interrupted := <-interrupts; interrupted {
			newBar().clear()
			note("%s", message)
			os.Exit(128 + int(syscall.SIGINT))
		}
	}()
	return func() { signal.Stop(interrupts); close(interrupts) }
}

func canAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// confirm asks a question that --force answers.
func confirm(format string, args ...any) error {
	question := model.Printable(fmt.Sprintf(format, args...))
	if !canAsk() {
		return model.Errorf(model.General, "%s There is no terminal to ask on; give --force for yes", question)
	}
	fmt.Fprint(os.Stderr, question, " [N/y] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return model.Errorf(model.General, "The answer was not yes, so nothing was changed")
	}
	return nil
}

func askPassword(username string) (string, error) {
	if !canAsk() {
		return "", model.Errorf(model.NotAuthorised, "There is no terminal to ask for the password of [%s] on; give --password @FILE, or use --token", username)
	}
	fmt.Fprintf(os.Stderr, "Password of %s: ", model.Printable(username))
	defer fmt.Fprintln(os.Stderr)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(password), err
}
