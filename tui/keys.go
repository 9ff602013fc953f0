package tui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"cluster/tortuga/store/model"
)

// action is a row of the one table that drives dispatch, the footer and help.
type action struct {
	keys  []string
	label string
	help  string
	// footer is the word in the footer; without one the action is only in help.
	footer string
	run    func(*workbench) tea.Cmd
}

func simply(do func(*workbench)) func(*workbench) tea.Cmd {
	return func(w *workbench) tea.Cmd { do(w); return nil }
}

func moving(by int) func(*workbench) tea.Cmd { return simply(func(w *workbench) { w.move(by) }) }

func focusing(p pane) func(*workbench) tea.Cmd { return simply(func(w *workbench) { w.focus = p }) }

func actions() []action {
	return []action{
		{[]string{"down", "j"}, "j, down", "next line", "", moving(1)},
		{[]string{"up", "k"}, "k, up", "previous line", "", moving(-1)},
		{[]string{"pgdown"}, "page down", "ten lines on", "", moving(10)},
		{[]string{"pgup"}, "page up", "ten lines back", "", moving(-10)},
		{[]string{"home", "g"}, "g, home", "first line", "", moving(-model.MaxNodes)},
		{[]string{"end", "G"}, "G, end", "last line", "", moving(model.MaxNodes)},
		{[]string{"/"}, "/", "filter by text or by a range such as n[001-016]", "filter", func(w *workbench) tea.Cmd {
			w.focus = nodesPane
			return w.filter.Focus()
		}},
		{[]string{"enter"}, "enter", "show the node's boot on the whole screen", "boot", simply(func(w *workbench) {
			if w.selected() != nil {
				w.focus, w.zoomed = bootPane, true
			}
		})},
		{[]string{"tab"}, "tab", "next pane", "pane", simply(func(w *workbench) { w.focus = (w.focus + 1) % paneCount })},
		{[]string{"1"}, "1", "nodes", "", focusing(nodesPane)},
		{[]string{"2"}, "2", "boot stages", "", focusing(bootPane)},
		{[]string{"3"}, "3", "events", "", focusing(eventsPane)},
		{[]string{"+"}, "+", "give the pane the whole screen, or give it back", "zoom", simply(func(w *workbench) { w.zoomed = !w.zoomed })},
		{[]string{"esc"}, "esc", "go back, or clear the filter", "", simply((*workbench).back)},
		{[]string{"w"}, "w", "add an OS, profiles and nodes with the wizard", "wizard", (*workbench).openWizard},
		{[]string{"?"}, "?", "this help", "help", simply(func(w *workbench) { w.helping = true })},
		{[]string{"q"}, "q", "leave the workbench", "quit", func(*workbench) tea.Cmd { return tea.Quit }},
	}
}

// keys splits a burst such as "jjj", which a slow link delivers as one message.
// A paste is only ever text.
func (w *workbench) keys(message tea.KeyMsg) tea.Cmd {
	if message.Type != tea.KeyRunes || message.Paste {
		return w.key(message)
	}
	var commands []tea.Cmd
	for _, r := range message.Runes {
		commands = append(commands, w.key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}, Alt: message.Alt}))
	}
	return tea.Batch(commands...)
}

func (w *workbench) key(message tea.KeyMsg) tea.Cmd {
	switch {
	case message.Type == tea.KeyCtrlC:
		return tea.Quit
	case w.wizard != nil:
		return w.wizard.Update(message)
	case w.filter.Focused():
		w.editFilter(message)
	case w.helping:
		w.helping = false
	default:
		for _, action := range actions() {
			if !message.Paste && slices.Contains(action.keys, message.String()) {
				return action.run(w)
			}
		}
	}
	return nil
}

func (w *workbench) editFilter(message tea.KeyMsg) {
	switch message.Type {
	case tea.KeyEnter:
		w.filter.Blur()
		return
	case tea.KeyEsc:
		w.filter.Blur()
		w.filter.Reset()
	default:
		w.filter, _ = w.filter.Update(message)
	}
	w.cluster.setFilter(w.filter.Value())
	w.rearrange()
}

func (w *workbench) back() {
	if w.zoomed || w.focus != nodesPane {
		w.zoomed, w.focus = false, nodesPane
	} else {
		w.editFilter(tea.KeyMsg{Type: tea.KeyEsc})
	}
}
