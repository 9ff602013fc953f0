package live

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/form"
	"cluster/tortuga/tui/pane"
	"cluster/tortuga/tui/theme"
	"cluster/tortuga/tui/widget"
)

// NewBoot shows why the node under the cursor is stuck, its record and the stages of its boot.
func NewBoot(nodes *Nodes) *pane.Text {
	screen := nodes.Screen
	var text *pane.Text
	text = pane.About(nodes.List, "Boot", func(n *Node) string { return n.Name }, func(sheet *pane.Sheet, node *Node) {
		diagnosis, diagnosed := node.Diagnose(screen.Now)
		switch style := looks[node.health].style; {
		case diagnosed:
			sheet.Say(diagnosis.Cause+".", style)
			sheet.Say(diagnosis.Next, theme.Plain)
		case node.health == waiting && trouble(&node.Node) == "" && node.BootFrom == "Network" && node.FirstNIC().MAC != "":
			sheet.Say(api.WhyNoBoot(screen.Status.Services).String(), style)
		case node.health == failed && booted(&node.Node):
			sheet.Say(node.doing(screen.Now), style)
			sheet.Say("L shows the log, and U runs it again.", theme.Plain)
		case node.health <= stuck || node.health == off || node.health == waiting:
			sheet.Say(node.doing(screen.Now), style)
		}
		sheet.StyledFact("Jobs", node.Drain.String(), theme.Busy)
		if node.Scaled {
			sheet.Fact("Policy", "that of "+node.SoftwareProfile+" started it, and will end it")
		}
		sheet.Fact("Spread", placeInSpread(screen.Status.Spreads, node.Name))
		// Unless it is being read, a small pane keeps to the latest stages.
		whole := screen.Focused() == pane.Pane(text)
		if whole || sheet.Left() > 10 || len(node.Timeline) == 0 {
			writeRecord(sheet, node)
		}
		first := 0
		if !whole {
			first = max(0, len(node.Timeline)-max(0, sheet.Left()))
		}
		for i := first; i < len(node.Timeline); i++ {
			sheet.Add(stepLine(node.Timeline, i, sheet.Width))
		}
	})
	return text
}

func writeRecord(sheet *pane.Sheet, node *Node) {
	for _, nic := range node.NICs {
		address := "no address"
		if nic.IP.IsValid() {
			address = nic.IP.String()
		}
		sheet.Fact(cmp.Or(nic.Device, "NIC"), address+"  "+string(nic.MAC))
	}
	if node.TunnelIP.IsValid() {
		sheet.Fact("Tunnel", node.TunnelIP.String())
	}
	sheet.Fact("Profiles", fmt.Sprintf("%s on %s, boots from %s", node.SoftwareProfile, node.HardwareProfile, strings.ToLower(node.BootFrom)))
	if node.Image != nil {
		sheet.Fact("Image", node.Image.String())
	}
	if node.Instance != nil {
		sheet.Fact("Instance", node.Instance.ID+", "+node.Instance.Described())
	}
	if node.Locked != model.Unlocked {
		sheet.Fact("Lock", string(node.Locked))
	}
	if run := node.Puppet; run != nil {
		sheet.Fact("Puppet", string(run.Outcome)+" at "+Moment(run.Time))
	}
	sheet.Fact("Rack", node.RackText())
	sheet.Fact("Kernel", node.KernelParams)
	sheet.Fact("Tags", form.TagText(node.Tags))
}

func stepLine(timeline []model.Step, i, width int) string {
	step, style := timeline[i], theme.Plain
	var took string
	if i > 0 {
		switch since := step.Time.Sub(timeline[i-1].Time); {
		case since < time.Minute:
			took = fmt.Sprintf("+%.1fs", since.Seconds())
		case since < 10*time.Hour:
			took = fmt.Sprintf("+%.0fm", since.Minutes())
		}
	}
	if step.Stage == model.StageFailed {
		style = theme.Bad
	}
	when := fmt.Sprintf(" %s %6s ", step.Time.Local().Format(time.TimeOnly), took)
	return theme.Faint.Render(when) + style.Render(widget.Cut(fmt.Sprintf("%-8s %s", step.Stage, step.Detail), width-len(when)))
}
