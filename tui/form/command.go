// Package form turns what an admin types into command lines. The workbench
// shows those and runs them, so what it shows is always what it does.
package form

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"cluster/tortuga/store/model"
)

// Command is one run of a headless command.
type Command struct {
	// Args follow "tortuga".
	Args []string
	// Input is the lines of its standard input.
	Input   []string
	Version model.Version
	// Terminal means that the workbench has left the terminal to it.
	Terminal bool
}

// String is the command as a shell takes it.
func (c Command) String() string {
	line := "tortuga " + shellescape.QuoteCommand(c.Args)
	if c.Input != nil {
		line = `printf '%s\n' ` + shellescape.QuoteCommand(c.Input) + " | " + line
	}
	return line
}

var login, query = regexp.MustCompile(`://[^/,]*@`), regexp.MustCompile(`(://[^,?]*\?)[^,]+`)

// maskURLs hides the parts of URLs that may be secret.
func (c *Command) maskURLs() {
	for i, arg := range c.Args {
		c.Args[i] = query.ReplaceAllString(login.ReplaceAllString(arg, "://LOGIN@"), "${1}QUERY")
	}
}

// With adds flags, ahead of any operands that must come last.
func (c Command) With(flags []string) Command {
	c.Args = slices.Insert(slices.Clone(c.Args), slices.Index(append(slices.Clip(c.Args), "--"), "--"), flags...)
	return c
}

// Output is what a command printed: its result, and its notes on standard error.
type Output struct{ Result, Notes string }

// Runner is the command line, as the workbench uses it.
type Runner interface {
	// Run answers yes to any question, since a form has asked already.
	Run(ctx context.Context, command Command, progress func(fraction float64, doing string)) (Output, error)
	// Usage is the help of a command's flag.
	Usage(command, flag string) string
	// StartEngine does what any command does on an installer whose engine has stopped.
	StartEngine(ctx context.Context) error
}

// Operands keeps arguments that start with a dash from being taken for flags. No flag may follow them.
func Operands(values ...string) []string {
	if slices.ContainsFunc(values, func(value string) bool { return strings.HasPrefix(value, "-") }) {
		return append([]string{"--"}, values...)
	}
	return values
}
