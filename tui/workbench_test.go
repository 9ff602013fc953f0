package tui

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

var update = flag.Bool("update", false, "rewrite the frames in testdata")

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.Local)

func stage(id int, s model.Stage, detail string, second int) api.Event {
	return api.Event{Name: api.BootStage, NodeID: model.ID(id), Subject: fmt.Sprintf("n%03d.lab", id), Stage: s, Message: detail, Time: noon.Add(time.Duration(second) * time.Second)}
}

func changed(id int, state model.State, message string) api.Event {
	node := &api.Node{ID: model.ID(id), Name: fmt.Sprintf("n%03d.lab", id), State: state, Message: message, SoftwareProfile: "compute", HardwareProfile: "rack1",
		BootFrom: "Network", NICs: []api.NIC{{IP: netip.AddrFrom4([4]byte{10, byte(id >> 16), byte(id >> 8), byte(id)}), MAC: model.MAC(fmt.Sprintf("02:00:00:00:00:%02x", id%256))}}}
	return api.Event{Name: api.NodeStateChanged, NodeID: node.ID, Subject: node.Name, Node: node, Time: noon.Add(30 * time.Second)}
}

func open(width, height, nodes int) *workbench {
	w := newWorkbench(context.Background(), nil, "", func() time.Time { return noon.Add(100 * time.Second) })
	first := api.Batch{Snapshot: []api.Node{}, Status: &api.Status{SetUp: true, DNSZone: "lab", Services: []api.Service{{Name: "dhcp"}, {Name: "tftp"}, {Name: "http"}}}}
	for id := 1; id <= nodes; id++ {
		first.Snapshot = append(first.Snapshot, *changed(id, model.Discovered, "").Node)
	}
	w.Update(tea.WindowSizeMsg{Width: width, Height: height})
	w.Update(first)
	return w
}

func boot(w *workbench) {
	const reason = "there is no boot loader for arm64 UEFI; install iPXE (apt install ipxe, or dnf install ipxe-bootimgs)"
	w.Update(api.Batch{Events: []api.Event{
		changed(1, model.Installed, ""), changed(2, model.Installed, ""),
		stage(3, model.StageLease, "BIOS", 1), stage(3, model.StageLoader, "undionly.kpxe", 2), stage(3, model.StageKernel, "", 4),
		changed(4, model.Provisioned, ""), stage(4, model.StageImage, "62%", 99),
		stage(9, model.StageFailed, reason, 31), changed(9, model.Failed, reason),
	}})
}

func typeIn(w *workbench, text string) { w.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text)}) }

func TestFrames(t *testing.T) {
	for _, s := range []size{{80, 24}, {120, 36}} {
		empty, busy, lost := open(s.width, s.height, 0), open(s.width, s.height, 12), open(s.width, s.height, 3)
		boot(busy)
		lost.Update(engineLost{})
		for name, w := range map[string]*workbench{"empty": empty, "booting": busy, "lost": lost} {
			path, frame := filepath.Join("testdata", fmt.Sprintf("%s-%d.txt", name, s.width)), ansi.Strip(w.View())+"\n"
			if *update {
				_ = os.WriteFile(path, []byte(frame), 0o644)
			}
			if want, _ := os.ReadFile(path); frame != string(want) {
				t.Errorf("%s differs; if this is right, run the test with -update:\n%s", path, frame)
			}
		}
	}
}

func TestASilentNodeSaysWhyItIsStuck(t *testing.T) {
	w := open(120, 36, 12)
	boot(w)
	typeIn(w, "/n003")
	if frame := w.View(); !strings.Contains(frame, "It began to fetch the kernel") || !strings.Contains(frame, "Look at its console") {
		t.Errorf("no cause or no next step:\n%s", frame)
	}
}

func TestNoFrameOverflowsOrPassesOnEscapes(t *testing.T) {
	hostile := strings.Repeat("漢字\x1b]0;title\a\r\n\u009b2J ", 40)
	for _, s := range []size{{1, 1}, {20, 5}, {79, 23}, {80, 24}, {119, 30}, {120, 24}, {300, 80}} {
		w := open(s.width, s.height, 30)
		boot(w)
		w.Update(api.Batch{Events: []api.Event{changed(5, model.Failed, hostile), stage(5, model.StageFailed, hostile+"!", 50)}, Status: &api.Status{SetUp: true, Warnings: []string{hostile}}})
		for _, key := range "2+k3g1G?x/" + hostile[:6] {
			typeIn(w, string(key))
			lines := strings.Split(w.View(), "\n")
			for _, line := range lines {
				if ansi.StringWidth(line) > s.width || len(lines) != s.height || strings.ContainsAny(line, "\a\r\u009b") {
					t.Fatalf("at %v after %q: %d lines, with %q", s, key, len(lines), line)
				}
			}
		}
	}
}

func TestTheCursorStaysOnItsNodeAndAPasteIsNeverKeys(t *testing.T) {
	w := open(80, 24, 200)
	typeIn(w, "jjj")
	boot(w)
	if _, command := w.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("q"), Paste: true}); command != nil || w.selected().Name != "n004.lab" {
		t.Errorf("the cursor is on %s, and the paste gave a command: %v", w.selected().Name, command != nil)
	}
	for filter, want := range map[string]string{"n[001-003,150]": "4 matching", "installed": "2 matching", "n1*0": "10 matching", "10.0.0.200": "1 matching", "n[": "0 matching"} {
		typeIn(w, "/"+filter)
		if !strings.Contains(w.View(), "Nodes 200, "+want) {
			t.Errorf("%s: want %s in\n%s", filter, want, w.View())
		}
		w.Update(tea.KeyMsg{Type: tea.KeyEsc})
	}
	w.Update(api.Batch{Events: []api.Event{{Name: api.NodeDeleted, NodeID: 4, Subject: "n004.lab"}}})
	if frame := w.View(); !strings.Contains(frame, "Nodes 199 ") || !strings.Contains(frame, "n004 deleted") {
		t.Errorf("the deleted node is still there:\n%s", frame)
	}
}

// BenchmarkBatch is a tenth of a second of 5,000 events a second, at 100,000 nodes.
func BenchmarkBatch(b *testing.B) {
	w := open(120, 36, 100_000)
	var batch api.Batch
	for i := range 250 {
		batch.Events = append(batch.Events, stage(1+i*397, model.StageKernel, "", 1), changed(1+i*397, model.Provisioned, ""))
	}
	for b.Loop() {
		w.Update(batch)
		w.View()
	}
}

// BenchmarkFirstFrame decodes a snapshot of 10,000 nodes and draws it.
func BenchmarkFirstFrame(b *testing.B) {
	batch := api.Batch{Status: &api.Status{SetUp: true}}
	for id := range 10_000 {
		batch.Snapshot = append(batch.Snapshot, *changed(id+1, model.Installed, "").Node)
	}
	line, _ := json.Marshal(batch)
	for b.Loop() {
		w, received := open(120, 36, 0), api.Batch{}
		if err := json.Unmarshal(line, &received); err != nil {
			b.Fatal(err)
		}
		w.Update(received)
		w.View()
	}
}
