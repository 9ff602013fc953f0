package live

import (
	"fmt"
	"slices"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
	"cluster/tortuga/tui/pane"
	"cluster/tortuga/tui/theme"
	"cluster/tortuga/tui/widget"
)

func underWay(spread api.Spread) bool { return spread.Fetching > 0 }

// writeSpreadLines is for a small pane, where only the images on their way are worth a line.
func writeSpreadLines(sheet *pane.Sheet, spreads []api.Spread) {
	for _, spread := range spreads {
		if underWay(spread) {
			text := fmt.Sprintf("to %d, %d done, %.1f copies sent", spread.Fetching, spread.Done, spread.Copies())
			sheet.Add(" image " + theme.Busy.Render(widget.Cut(text, sheet.Width-len(" image "))))
		}
	}
}

// writeSpreads lists each node under its source, without indents, since a tree is mostly chains.
func writeSpreads(sheet *pane.Sheet, spreads []api.Spread) {
	for _, spread := range spreads {
		sheet.Say(spread.Title(), theme.Title)
		sheet.Say(spread.Summary(), theme.Plain)
		var names int
		for _, feed := range spread.Feeds {
			names = max(names, min(len(model.ShortName(feed.Node)), sheet.Width/4))
		}
		for _, feed := range spread.Feeds {
			style := theme.Busy
			if feed.Percent == 100 {
				style = theme.Good
			}
			line := fmt.Sprintf("  %s %s %3d%% %s", widget.Fit(model.ShortName(feed.Node), names), style.Render(widget.Gauge(float64(feed.Percent)/100, sheet.Width/6)),
				feed.Percent, widget.Cut(origin(feed), sheet.Width))
			if feed.Problem != "" {
				line += theme.Bad.Render(widget.Cut("  feeds none: "+feed.Problem, sheet.Width))
			}
			sheet.Add(line)
		}
		sheet.Add("")
	}
}

func origin(feed api.Feed) string {
	switch {
	case feed.Source != "":
		return "from " + model.ShortName(feed.Source)
	case feed.Moving:
		return "between sources"
	case feed.Percent < 100:
		return "from the installer"
	}
	return "has it all"
}

// placeInSpread is empty for a node that is not fetching or relaying an image.
func placeInSpread(spreads []api.Spread, node string) string {
	for _, spread := range spreads {
		i := slices.IndexFunc(spread.Feeds, func(feed api.Feed) bool { return feed.Node == node })
		if i < 0 {
			continue
		}
		var readers []string
		for _, feed := range spread.Feeds {
			if feed.Source == node {
				readers = append(readers, model.ShortName(feed.Node))
			}
		}
		if readers == nil {
			return origin(spread.Feeds[i])
		}
		return origin(spread.Feeds[i]) + ", feeds " + strings.Join(readers, " and ")
	}
	return ""
}
