package spread

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// These tests play out a spread on a clock of their own. In one step a link carries one
// chunk, and a source takes its readers in turn.
const (
	step   = 20 * time.Millisecond
	chunks = 2000
	// alone is how many steps one copy takes.
	alone = chunks
)

type player struct {
	Node
	start, have int
	source      model.ID
	// waited counts the steps since its last chunk.
	waited int
	left   bool

	// dead is the step at which it falls silent, and pace how many steps its link needs for a chunk.
	dead, pace int
	// withholds makes it send nothing, garbles wrong bytes, and tell changes its reports.
	withholds, garbles bool
	tell               func(*api.Fetch)
	// rogue leaves it out of the result.
	rogue bool
}

type play struct {
	*testing.T
	trees   *Trees
	players []*player
	now     int
	// sent counts the installer's chunks.
	sent    int
	restart int
}

func newPlay(t *testing.T, nodes int) *play {
	p := &play{T: t, trees: &Trees{}, restart: -1}
	for i := range nodes {
		node := Node{ID: model.ID(i + 1), Name: fmt.Sprint("n", i+1), Address: netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}), 8008)}
		p.players = append(p.players, &player{Node: node, start: i * 50 / nodes, dead: 1 << 30, pace: 1})
	}
	return p
}

func (p *play) time() time.Time { return time.Unix(1e9, 0).Add(time.Duration(p.now) * step) }

func (p *play) report(n *player, fault api.Fault) {
	report := api.Fetch{Have: n.have, Relays: true, Source: n.source, Fault: fault, Leaving: n.left}
	if n.tell != nil {
		n.tell(&report)
	}
	answer, err := p.trees.Report(p.time(), Subject{}, chunks*model.ChunkSize, n.Node, report)
	if err != nil {
		p.Fatal(err)
	} else if len(answer.Readers) > maxReaders {
		p.Fatalf("%s is to feed %v", n.Name, answer.Readers)
	}
	if answer.Source.Node != n.source {
		n.source, n.waited = answer.Source.Node, 0
	}
}

// advance plays one step, and reports whether an honest node is still fetching.
func (p *play) advance() (busy bool) {
	const second = int(api.FetchInterval / step)
	if p.now == p.restart {
		p.trees = &Trees{}
	}
	wanting := make([][]*player, len(p.players)+1)
	for _, n := range p.players {
		busy = busy || !n.rogue && !n.left
		if p.now < n.start || p.now >= n.dead || n.left {
			continue
		}
		if n.have == chunks && !n.rogue && n.waited > second/2 {
			n.left = true
			p.report(n, "")
			continue
		} else if (p.now-n.start)%second == 0 {
			p.report(n, map[bool]api.Fault{true: api.SourceStalled}[n.waited > 3*second])
		}
		if n.waited++; n.have == chunks || p.now%n.pace != 0 {
			continue
		}
		switch source := p.players[max(n.source, 1)-1]; {
		case n.source == 0:
			wanting[0] = append(wanting[0], n)
		case source.left:
			p.report(n, api.SourceBroke)
		case source.have <= n.have || source.withholds || p.now >= source.dead || p.now%source.pace != 0:
		case source.garbles:
			p.report(n, api.SourceLied)
		default:
			wanting[source.ID] = append(wanting[source.ID], n)
		}
	}
	for source, readers := range wanting {
		if len(readers) > 0 {
			n := slices.MaxFunc(readers, func(a, b *player) int { return a.waited - b.waited })
			if n.have, n.waited = n.have+1, 0; source == 0 {
				p.sent++
			}
		}
	}
	p.now++
	return busy
}

// finishes plays to the end, which must come within so many times one copy's steps.
func (p *play) finishes(times, copies float64) {
	p.Helper()
	for p.advance() {
		if float64(p.now) > times*alone {
			p.Fatalf("not done in %.1f times a single node's steps: %.1500s", times, fmt.Sprint(p.trees.List(p.time())))
		}
	}
	p.Logf("%.2f times a single node's steps, %.2f copies", float64(p.now)/alone, float64(p.sent)/chunks)
	if sent := float64(p.sent) / chunks; sent > copies {
		p.Errorf("the installer sent %.1f copies, want %.1f at most", sent, copies)
	}
}

func TestARackTakesLittleLongerThanOneNode(t *testing.T) { newPlay(t, 64).finishes(1.15, 1.1) }

func TestARoomTakesAboutTwiceAsLong(t *testing.T) { newPlay(t, 2000).finishes(2.4, 2.4) }

func TestNodesThatStartOneAfterAnotherEachGetAWholeLink(t *testing.T) {
	p := newPlay(t, 40)
	for i, n := range p.players {
		n.start = i * alone / 20
	}
	p.finishes(3.2, 3.2)
}

func TestARestartLosesLittle(t *testing.T) {
	p := newPlay(t, 64)
	p.restart = alone / 2
	p.finishes(1.25, 1.2)
}

func TestAllBreaksAreMendedAtOnce(t *testing.T) {
	p := newPlay(t, 64)
	for i, n := range p.players {
		if i%16 < 4 {
			n.dead, n.rogue = alone/2, true
		}
	}
	p.finishes(1.35, 1.2)
}

func TestOneRogueDoesNotMuchSlowTheOthers(t *testing.T) {
	// One that ends up reading from the installer takes half of its link, as any entitled node could.
	for name, mischief := range map[string]func(*player){
		"sends wrong bytes": func(n *player) { n.garbles = true },
		"sends nothing":     func(n *player) { n.withholds = true },
		"is slow":           func(n *player) { n.pace = 10 },
		"cannot listen":     func(n *player) { n.tell = func(f *api.Fetch) { f.Relays = false } },
		"claims to have it all": func(n *player) {
			n.withholds, n.tell = true, func(f *api.Fetch) { f.Have = chunks }
		},
		"claims to be waiting": func(n *player) {
			n.withholds, n.tell = true, func(f *api.Fetch) { f.Have = 0 }
		},
		"claims to be stalled": func(n *player) {
			n.withholds, n.tell = true, func(f *api.Fetch) { f.Have, f.Fault = 0, api.SourceStalled }
		},
		"claims to be fast, and trickles": func(n *player) {
			n.pace, n.tell = 10, func(f *api.Fetch) { f.Have = min(100*f.Have, chunks-1) }
		},
		"accuses every source": func(n *player) { n.tell = func(f *api.Fetch) { f.Fault = api.SourceLied } },
		"keeps leaving": func(n *player) {
			var leaving bool
			n.garbles, n.tell = true, func(f *api.Fetch) { leaving = !leaving; f.Leaving = leaving }
		},
	} {
		for _, place := range []int{0, 1, 30} {
			t.Run(fmt.Sprint(name, " as node ", place+1), func(t *testing.T) {
				p := newPlay(t, 64)
				p.players[place].rogue = true
				mischief(p.players[place])
				if strings.HasPrefix(name, "claims") || strings.HasPrefix(name, "accuses") || strings.HasPrefix(name, "keeps") {
					p.finishes(2.5, 2.5)
				} else {
					p.finishes(1.5, 1.5)
				}
			})
		}
	}
}

func TestATreeIsForOneImageOnOneNetworkAndIsForgotten(t *testing.T) {
	var trees Trees
	now, players := time.Now(), newPlay(t, 4).players
	here, there := netip.MustParsePrefix("10.0.0.0/16"), netip.MustParsePrefix("10.1.0.0/16")
	var sources []model.ID
	for i, subject := range []Subject{{Network: here, Version: 1}, {Network: there, Version: 1}, {Network: here, Version: 2}, {Network: here, Version: 1}} {
		answer, _ := trees.Report(now, subject, 1, players[i].Node, api.Fetch{Relays: true})
		sources = append(sources, answer.Source.Node)
	}
	if !slices.Equal(sources, []model.ID{0, 0, 0, 1}) {
		t.Errorf("the sources are %v", sources)
	}
	for _, report := range []api.Fetch{{Have: 2}, {Have: -1}, {First: 1}, {Fault: "\x1b"}} {
		if _, err := trees.Report(now, Subject{}, 1, players[0].Node, report); err == nil {
			t.Errorf("%+v was accepted", report)
		}
	}
	if trees.Sweep(now.Add(2 * memory)); len(trees.List(now)) != 0 {
		t.Errorf("still listed: %+v", trees.List(now))
	}
}
