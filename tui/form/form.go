package form

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"cluster/tortuga/store/model"
)

// Form asks what a command needs to know. One without fields or a warning runs at once.
type Form struct {
	Title string
	// Command is its name, such as "adapter-mgmt update".
	Command string
	// Targets are the arguments that name records. The command runs once for each.
	Targets [][]string
	Fields  []*Field
	// Names says which records those are.
	Names string
	// Warning, unless it is empty for what has been typed, must be agreed to.
	Warning func() string
	// Guard refuses to go on if the records are no longer the ones that were shown.
	Guard func() error
	// Trial is a command that tries the values out and stores nothing.
	Trial string
	// Quiet leaves the command's result unshown. Its notes show all the same.
	Quiet bool

	// Version is the record that an edit opened with, and Reopen makes the form of what it is now.
	Version model.Version
	Reopen  func(then func(*Form))
	// Restless is for a record that the engine changes by itself, so that only a changed field is news.
	Restless bool

	focus, top        int
	rows              []int // the field on each line, as last drawn
	editing           bool
	proof             *Field
	armed, discarding bool
	// warned is the warning as last drawn. Keys that came before it was on the screen cannot agree to it.
	warned          string
	problem, result string
}

// New makes a form that runs its command once, with args before those of the fields.
func New(title string, args ...string) *Form { return &Form{Title: title, Targets: [][]string{args}} }

// Each makes a form that runs its command for each of the rows, and shows their names.
func Each[T any](verb, noun string, rows []*T, describe func(*T) (name string, args []string)) *Form {
	f := &Form{Title: verb + " " + model.Plural(len(rows), noun)}
	var names []string
	for _, row := range rows {
		name, args := describe(row)
		names, f.Targets = append(names, name), append(f.Targets, args)
	}
	f.Names = strings.Join(names, ", ")
	return f
}

// With adds fields.
func (f *Form) With(fields ...*Field) *Form { f.Fields = append(f.Fields, fields...); return f }

// Warn makes the form one that must be agreed to.
func (f *Form) Warn(warning string) *Form { f.Warning = func() string { return warning }; return f }

// Edits makes the form a change to a record, which does nothing until a field has changed.
func (f *Form) Edits(id model.ID, revision uint64) *Form {
	f.editing, f.Version = true, model.Version{ID: id, Revision: revision}
	return f
}

// Count has the admin type how many records will be lost, if that is more than a slip should cost.
func (f *Form) Count(count int) *Form {
	const few = 10
	if count <= few {
		return f
	}
	f.proof = Aside(fmt.Sprintf("Type %d", count)).Explain("The count, to show that you mean them all.").Check(func(typed string) error {
		if typed != strconv.Itoa(count) {
			return fmt.Errorf("type %d to go ahead", count)
		}
		return nil
	})
	return f.With(f.proof)
}

// Field finds one by its label, or returns nil.
func (f *Form) Field(label string) *Field {
	if i := slices.IndexFunc(f.Fields, func(field *Field) bool { return field.Label == label }); i >= 0 {
		return f.Fields[i]
	}
	return nil
}

func (f *Form) shown() []*Field {
	return slices.DeleteFunc(slices.Clone(f.Fields), func(field *Field) bool { return field.hidden })
}

// Instant reports whether there is nothing to ask.
func (f *Form) Instant() bool { return f.Warning == nil && len(f.shown()) == 0 }

// Changed reports whether closing the form would lose anything.
func (f *Form) Changed() bool { return slices.ContainsFunc(f.Fields, (*Field).changed) }

func (f *Form) warning() string {
	if f.Warning == nil {
		return ""
	}
	return f.Warning()
}

// Commands are what the form would run, with its secrets or without.
func (f *Form) Commands(name string, masked bool) []Command {
	var flags, operands, input []string
	for _, field := range f.Fields {
		part := field.command(masked)
		if input = append(input, part.Input...); field.operand {
			operands = append(operands, part.Args...)
		} else {
			flags = append(flags, part.Args...)
		}
	}
	own := slices.Concat(operands, flags)
	if guarded := Operands(operands...); len(guarded) > len(operands) {
		own = slices.Concat(flags, guarded)
	}
	commands := make([]Command, len(f.Targets))
	for i, target := range f.Targets {
		commands[i] = Command{Args: slices.Concat(strings.Fields(name), target, own), Input: input}
	}
	return commands
}

// Wish is what a key asks of the workbench.
type Wish int

// The wishes.
const (
	Stay Wish = iota
	Cancel
	Submit
	Try
)

// Key takes a key. A paste is only ever text.
func (f *Form) Key(key tea.KeyMsg) Wish {
	fields, armed, discarding := f.shown(), f.armed, f.discarding
	f.armed, f.discarding = false, false
	switch name := key.String(); {
	case (name == "esc" || name == "ctrl+c") && !discarding && !armed && f.Changed():
		f.discarding = true
	case armed && name != "y":
		f.armed = name == "enter"
	case name == "esc" || name == "ctrl+c" || name == "n" && f.onlyAsks():
		return Cancel
	case name == "y" && (armed || f.onlyAsks()), name == "enter":
		return f.submit(name == "y")
	case name == "ctrl+t" && f.Trial != "" && f.valid():
		return Try
	case len(fields) == 0:
	case name == "tab" || name == "down":
		f.focusOn((f.focus + 1) % len(fields))
	case name == "shift+tab" || name == "up":
		f.focusOn((f.focus + len(fields) - 1) % len(fields))
	default:
		fields[f.focus].key(key)
		f.result = ""
		for _, field := range fields {
			field.settle()
		}
	}
	return Stay
}

func (f *Form) focusOn(index int) { f.focus, f.shown()[index].typed = index, "" }

// onlyAsks is true of a warning beside which nothing can be typed, so that y and n are free to answer.
func (f *Form) onlyAsks() bool {
	return f.warning() != "" && !slices.ContainsFunc(f.shown(), func(field *Field) bool { return field.choices == nil || !slices.Contains(field.choices(), "yes") })
}

func (f *Form) submit(agreed bool) Wish {
	switch {
	case f.editing && !f.Changed():
		return Cancel
	case !f.valid():
		return Stay
	case f.warning() != "" && (!agreed && f.proof == nil || f.warned != f.warning()):
		f.armed = true
		return Stay
	}
	return Submit
}

func (f *Form) valid() bool {
	f.problem, f.result = "", ""
	for _, field := range f.Fields {
		if field.problem = ""; field.validate() != nil {
			field.problem = field.validate().Error()
		}
	}
	if f.Guard != nil && f.Guard() != nil {
		f.problem = f.Guard().Error()
	}
	return !f.focusOnProblem() && f.problem == ""
}

func (f *Form) focusOnProblem() bool {
	i := slices.IndexFunc(f.shown(), func(field *Field) bool { return field.problem != "" })
	if i >= 0 {
		f.focusOn(i)
	}
	return i >= 0
}

// Scroll moves among the fields.
func (f *Form) Scroll(by int) {
	if count := len(f.shown()); count > 0 {
		f.focusOn(max(0, min(f.focus+by, count-1)))
	}
}

// Click focuses the field on a line.
func (f *Form) Click(line int) {
	if line >= 0 && line < len(f.rows) && f.rows[line] >= 0 {
		f.focusOn(f.rows[line])
	}
}
