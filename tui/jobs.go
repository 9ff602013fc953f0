package tui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/form"
	"cluster/tortuga/tui/pane"
	"cluster/tortuga/tui/theme"
)

// job is a form, and the run of its commands.
type job struct {
	*form.Form
	screen  *pane.Screen
	running bool
	// runs is the command that is running, which may be the trial.
	runs     string
	started  time.Time
	progress progress
	// retries counts saves that met a change which was no news.
	retries int
}

type progress struct {
	fraction float64
	doing    string
}

// typeAhead is how long keys may wait for a command. Any older were pressed out of impatience.
const typeAhead = 2 * time.Second

// record is a line of the history. It holds no secret.
type record struct {
	at      time.Time
	command string
	failure error
}

func (w *workbench) Open(f *form.Form) {
	if !w.live() {
		w.message = message{text: "Nothing can be changed until the engine is back.", failure: true}
		return
	}
	f.Explain(w.Commands.Usage)
	if w.job = (&job{Form: f, screen: w.screen}); f.Instant() {
		w.submit(w.job)
	}
}

func (w *workbench) formKey(key tea.KeyMsg) {
	switch j := w.job; j.Key(key) {
	case form.Cancel:
		w.job = nil
	case form.Submit:
		j.retries = 0
		w.submit(j)
	case form.Try:
		w.execute(j, j.Trial, func(output form.Output, _ int, err error) {
			if j.running = false; err != nil {
				w.refused(j, err, 0)
			} else {
				j.Tried(output.Result)
			}
		})
	case form.Stay:
	}
}

// execute runs the form's commands in turn until one fails, and tells then how many succeeded.
func (w *workbench) execute(j *job, name string, then func(output form.Output, done int, err error)) {
	commands, shown := j.Commands(name, false), j.Commands(name, true)
	ctx, reports := api.Expecting(w.Ctx, j.Version), make(chan progress, 1)
	j.running, j.runs, j.started, j.progress = true, name, w.Now, progress{}
	w.running++
	w.Later(func() pane.Outcome {
		defer close(reports)
		var all form.Output
		var done int
		var err error
		for _, command := range commands {
			var output form.Output
			output, err = w.Commands.Run(ctx, command, func(fraction float64, doing string) {
				select {
				case reports <- progress{fraction, doing}:
				default: // the screen has yet to show the last
				}
			})
			if all.Result, all.Notes = all.Result+output.Result, all.Notes+output.Notes; err != nil {
				break
			}
			done++
		}
		return func() {
			w.running--
			w.remember(shown, done, err)
			then(all, done, err)
		}
	})
	w.watch(j, reports)
}

func (w *workbench) watch(j *job, reports <-chan progress) {
	w.Later(func() pane.Outcome {
		report, more := <-reports
		return func() {
			if more {
				j.progress = report
				w.watch(j, reports)
			}
		}
	})
}

func (w *workbench) remember(commands []form.Command, done int, err error) {
	const kept = 200
	for i, command := range commands[:min(done+1, len(commands))] {
		entry := record{at: w.Now, command: command.String()}
		if i == done {
			entry.failure = err
		}
		w.history = append(w.history[max(0, len(w.history)-kept+1):], entry)
	}
}

func (w *workbench) submit(j *job) {
	w.Acting = true
	w.execute(j, j.Command, func(output form.Output, done int, err error) {
		if err != nil && model.AsError(err).Code == model.Stale && j.Reopen != nil {
			w.Acting = false
			j.Reopen(func(theirs *form.Form) { w.rebase(j, theirs) })
			return
		}
		last := w.history[len(w.history)-1].command
		// The keys that wait are meant for the rows as they are now.
		j.screen.Load(func() {
			if w.Acting, j.running = false, false; err != nil {
				w.refused(j, err, done)
			} else {
				w.succeeded(j, last, output)
			}
		})
	})
}

func (w *workbench) rebase(j *job, theirs *form.Form) {
	const maxRetries = 5
	if j.retries++; j.Rebase(theirs, j.retries <= maxRetries) {
		w.submit(j)
	} else {
		j.running = false
		w.keep(j)
	}
}

func (w *workbench) succeeded(j *job, command string, output form.Output) {
	if w.job == j {
		if w.job = nil; w.Now.Sub(j.started) > typeAhead {
			w.held = nil
		}
	}
	if w.message = (message{text: "Done: " + command, success: true}); j.Quiet {
		output.Result = ""
	}
	if printed := strings.TrimSpace(output.Result + output.Notes); printed != "" {
		w.held = nil // they would close it unread
		w.Show(&pane.Text{Name: j.Title, Write: func(sheet *pane.Sheet) {
			sheet.Say("$ "+command, theme.Faint)
			sheet.Add("")
			for line := range strings.SplitSeq(printed, "\n") {
				sheet.Say(line, theme.Plain)
			}
		}})
	}
}

func (w *workbench) refused(j *job, err error, done int) {
	if !j.Instant() {
		j.Refused(err, done)
		w.keep(j)
		return
	}
	if w.message = (message{text: err.Error(), failure: true}); w.job == j {
		w.job, w.held = nil, nil
	}
}

// keep leaves a form that did not go through for the admin to mend.
func (w *workbench) keep(j *job) {
	if w.job == j {
		w.held = nil
		return
	}
	w.failed = append(w.failed, j)
	w.message = message{text: j.Title + " failed. Press ! to see why, with what you typed.", failure: true}
}

func (w *workbench) leaveRunning() {
	w.Say(w.job.Title + " goes on; this line will say how it ends.")
	w.job, w.held = nil, nil
}

func (w *workbench) resume() { w.job, w.failed = w.failed[0], slices.Delete(w.failed, 0, 1) }

func (w *workbench) startEngine() {
	w.Say("Starting the engine.")
	w.Later(func() pane.Outcome {
		err := w.Commands.StartEngine(w.Ctx)
		return func() {
			if err != nil {
				w.message = message{text: err.Error(), failure: true}
			}
		}
	})
}

// quit asks twice while that would cut a command short.
func (w *workbench) quit() {
	if w.running == 0 || w.Now.Sub(w.askedToQuit) < 5*time.Second {
		w.Start(tea.Quit)
		return
	}
	w.askedToQuit = w.Now
	w.Say("A command is still running. Press q again to leave all the same.")
}
