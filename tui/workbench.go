package tui

import (
	"context"
	"slices"
	"time"

	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/widget"
	"cluster/tortuga/tui/wizard"
)

type pane int

const (
	nodesPane pane = iota
	bootPane
	eventsPane
	paneCount
)

// workbench is the Bubble Tea model. Only Update changes it.
type workbench struct {
	ctx    context.Context
	client *api.Client
	banner string
	clock  func() time.Time

	cluster cluster
	journal journal
	status  *api.Status
	// lost is when the engine stopped answering, and zero while it answers.
	lost time.Time
	now  time.Time

	width, height int
	focus         pane
	zoomed        bool
	helping       bool
	nodes         widget.Viewport
	// chosen keeps the cursor on its node as rows move. Until the admin picks
	// one, the cursor stays on the first row, where failures go.
	chosen model.ID
	// scrolled is how far each of the other panes is from its newest line.
	scrolled [paneCount]int
	filter   textinput.Model
	wizard   *wizard.Wizard
}

func newWorkbench(ctx context.Context, client *api.Client, banner string, clock func() time.Time) *workbench {
	w := &workbench{ctx: ctx, client: client, banner: banner, clock: clock, filter: widget.NewInput(""), width: 80, height: 24}
	w.filter.Prompt = "/"
	return w
}

// tick lets the silence of a stalled boot show.
type tick struct{}

func nextTick() tea.Cmd { return tea.Tick(5*time.Second, func(time.Time) tea.Msg { return tick{} }) }

func (w *workbench) Init() tea.Cmd { return nextTick() }

func (w *workbench) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	w.now = w.clock()
	var command tea.Cmd
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		w.width, w.height = message.Width, message.Height
	case tick:
		w.rearrange()
		command = nextTick()
	case api.Batch:
		command = w.receive(message)
	case engineLost:
		if w.lost.IsZero() {
			w.lost = w.now
		}
	case tea.KeyMsg:
		command = w.keys(message)
	case wizard.Closed:
		w.wizard = nil
	default:
		if w.wizard != nil {
			command = w.wizard.Update(message)
		}
	}
	w.nodes.Follow(len(w.cluster.visible), w.layout().nodes.height-2)
	return w, command
}

func (w *workbench) receive(batch api.Batch) tea.Cmd {
	first := w.status == nil
	if batch.Status != nil {
		w.status = batch.Status
	}
	w.lost = time.Time{}
	w.cluster.apply(batch)
	for _, event := range batch.Events {
		w.journal.add(event)
	}
	w.rearrange()
	if first && !w.status.SetUp {
		return w.openWizard()
	}
	return nil
}

func (w *workbench) openWizard() tea.Cmd {
	if w.status == nil || !w.lost.IsZero() {
		return nil
	}
	w.wizard = wizard.New(w.ctx, w.client, *w.status)
	return w.wizard.Init()
}

func (w *workbench) rearrange() {
	w.cluster.arrange(w.now)
	if i := slices.Index(w.cluster.visible, w.cluster.byID[w.chosen]); i >= 0 {
		w.nodes.Cursor = i
	}
	w.nodes.Move(0, len(w.cluster.visible))
}

// selected is nil when no node is listed.
func (w *workbench) selected() *row {
	if len(w.cluster.visible) == 0 {
		return nil
	}
	return w.cluster.visible[w.nodes.Cursor]
}

func (w *workbench) move(by int) {
	switch node := w.selected(); {
	case w.focus == eventsPane:
		w.scrolled[eventsPane] = max(0, min(w.scrolled[eventsPane]-by, len(w.journal.entries)-(w.layout().events.height-1)))
	case node == nil:
	case w.focus == bootPane:
		w.scrolled[bootPane] = max(0, min(w.scrolled[bootPane]-by, len(node.Timeline)-1))
	default:
		w.nodes.Move(by, len(w.cluster.visible))
		w.chosen, w.scrolled[bootPane] = w.selected().ID, 0
	}
}
