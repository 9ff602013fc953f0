package scaling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/schedulers"
	"cluster/tortuga/store/model"
)

// plan is what an evaluation wants done.
type plan struct {
	growth  []growth
	endings []ending
	// holdups are why jobs get no node.
	holdups []string
}

// growth is some new nodes of one hardware profile.
type growth struct {
	hardware *model.HardwareProfile
	// machines are powered on. Without any, count instances are launched.
	machines []*model.Node
	count    int
	reason   string
}

// ending drains nodes, and then deletes them or shuts them down.
type ending struct {
	nodes  []*own
	reason string
}

// decide changes nothing but the memory.
func (v *survey) decide() (p plan) {
	v.remember()
	if v.queue.Lock != model.Unlocked {
		return plan{holdups: []string{"Doing nothing, because the software profile is locked"}}
	}
	packed := &packing{supply: newSupply(v), onto: map[*own][]schedulers.Shape{}}
	packed.bins = v.bins(packed.supply)
	v.grow(&p, packed)
	v.shrink(&p, packed)
	return p
}

// remember notes who is without a job, and which sources have failed or worked.
func (v *survey) remember() {
	jobless := map[model.ID]time.Time{}
	for _, o := range v.own {
		switch {
		case o.phase == coming:
			v.awaited = v.now
		case o.phase == failed && !o.Scaled.Launched:
			v.pauses[o.ID] = pause{until: v.now.Add(longPause)}
		case o.phase == failed && !o.Scaled.Ready:
			cause, _, _ := strings.Cut(o.why, "; ")
			v.fail(o.HardwareProfile, cause, o.Instance != 0, v.now)
		case (o.phase == serving || o.phase == unusable) && o.seen.State != schedulers.Busy:
			jobless[o.ID] = cmp.Or(v.jobless[o.ID], v.now)
		}
	}
	v.jobless = jobless
}

// bins has the policy's own idle nodes last, and its dearest last of those, so that they are the ones to stay idle.
func (v *survey) bins(s *supply) (bins []*bin) {
	binOf := func(node *model.Node) *bin {
		if seen := v.seen(node); seen.State == schedulers.Busy {
			return &bin{free: seen.Free, used: true}
		}
		return &bin{free: s.sizeOf(node)}
	}
	for _, node := range v.others {
		// One that an admin has just added is on its way too.
		arriving := v.MemberOf(node.ID) == nil && node.Instance != 0 && !node.Leaving() && node.Drain == nil && !node.State.NeedsAttention() && v.now.Sub(node.Since) < v.policy.BootTimeout
		if v.serves(node) || arriving {
			bins = append(bins, binOf(node))
		}
	}
	slices.SortStableFunc(v.own, func(a, b *own) int { return cmp.Compare(v.rank(a), v.rank(b)) })
	for _, o := range v.own {
		if o.phase == serving || o.phase == coming {
			bins = append(bins, binOf(o.Node))
			bins[len(bins)-1].own = o
		}
	}
	return bins
}

// rank is the place of a node's hardware profile in the policy, and past the end if that has been taken out.
func (v *survey) rank(o *own) int {
	if i := slices.IndexFunc(v.policy.Sources, func(s model.Source) bool { return s.Hardware == o.HardwareProfile }); i >= 0 {
		return i
	}
	return len(v.policy.Sources)
}

// demand leaves out the jobs that are snubbed, and counts those of one shape together where the first of them stands.
func (v *survey) demand() (list []schedulers.Demand) {
	at := map[schedulers.Shape]int{}
	for _, demand := range v.reading.Demand {
		if i, known := at[demand.Shape]; known {
			list[i].Jobs += demand.Jobs
		} else if demand.Queue == v.queue.Name {
			at[demand.Shape], list = len(list), append(list, demand)
		}
	}
	for shape, snub := range v.snubbed {
		if i, waits := at[shape]; waits && v.now.Before(snub.until) {
			snub.jobs = min(snub.jobs, list[i].Jobs)
			v.snubbed[shape], list[i].Jobs = snub, list[i].Jobs-snub.jobs
		} else {
			delete(v.snubbed, shape)
		}
	}
	return list
}

func (v *survey) grow(p *plan, packed *packing) {
	s, waiting, hindered := packed.supply, v.sample().Waiting, map[string]bool{}
	hinder := func(what string) { hindered[what+", because "+strings.Join(s.obstacles, ", and ")] = true }
	add := func(from int, reason string) {
		for _, o := range s.taken[from:] {
			i := slices.IndexFunc(p.growth, func(g growth) bool { return g.hardware == o.hardware && g.reason == reason })
			if i < 0 {
				i, p.growth = len(p.growth), append(p.growth, growth{hardware: o.hardware, reason: reason})
			}
			if p.growth[i].count++; o.machine != nil {
				p.growth[i].machines = append(p.growth[i].machines, o.machine)
			}
		}
	}
	for _, demand := range v.demand() {
		if packed.place(demand.Shape, demand.Jobs) > 0 {
			hinder("Some jobs get no node")
		}
	}
	add(0, fmt.Sprintf("for %s waiting, with %s on the way", model.Plural(waiting, "job"), model.Plural(v.counting(coming), "node")))

	from := s.mark()
	for working := v.counting(serving, coming); working+s.mark() < v.policy.Min; {
		if s.next(nil) == nil {
			hinder("The minimum is not reached")
			break
		}
	}
	add(from, fmt.Sprintf("for the minimum of %d", v.policy.Min))

	// A guess could start a thousand nodes where ten would do.
	if from = s.mark(); s.unknown != nil && v.count+from < v.policy.Max && s.barred(s.unknown) == "" &&
		!slices.ContainsFunc(v.own, func(o *own) bool { return o.phase == coming && o.HardwareProfile == s.unknown.ID }) &&
		!slices.ContainsFunc(s.taken, func(o offer) bool { return o.hardware == s.unknown }) {
		s.take(offer{hardware: s.unknown})
		add(from, fmt.Sprintf("for %s waiting, and to learn its size", model.Plural(waiting, "job")))
	}
	if p.holdups = slices.Sorted(maps.Keys(hindered)); len(v.snubbed) > 0 {
		p.holdups = append(p.holdups, "Some jobs get no node for an hour, because the scheduler left idle those that seemed to fit them")
	}
}

func (v *survey) shrink(p *plan, packed *packing) {
	// What is over a limit is worked out without the nodes that are leaving already.
	count, cost, working, spare := 0, 0.0, v.counting(serving, coming), inventory.Staying(v.State, v.queue.ID)-v.queue.MinNodes
	for _, o := range v.own {
		if o.phase != leaving {
			count, cost = count+1, cost+o.cost
		}
	}
	wanted := map[*own]bool{}
	for _, b := range packed.bins {
		wanted[b.own] = b.wanted
	}
	for _, o := range slices.Backward(v.own) {
		since, jobless := v.jobless[o.ID]
		idle, reason := v.now.Sub(since), ""
		switch ignored := v.now.Sub(v.awaited) > patience && idle > max(v.policy.Idle, patience); {
		case o.phase == failed:
			cause, _, _ := strings.Cut(o.why, "; ")
			reason = "failed (" + cause + ")"
		case !jobless && (o.phase != coming || o.Scaled.Ready):
		case count > v.policy.Max:
			reason = fmt.Sprintf("above the maximum of %d", v.policy.Max)
		case v.policy.MaxCost > 0 && cost > v.policy.MaxCost+1e-9 && o.cost > 0:
			reason = fmt.Sprintf("above the cap of %g an hour", v.policy.MaxCost)
		case o.phase == unusable && idle > max(v.policy.Idle, patience):
			reason = "down or closed in the scheduler, and without a job"
		case o.phase != serving || working <= v.policy.Min:
		case !wanted[o] && idle >= v.policy.Idle:
			reason = fmt.Sprintf("idle for %s", v.policy.Idle)
		case wanted[o] && ignored:
			reason = "idle, though jobs wait that seem to fit"
			v.snub(packed.onto[o])
		}
		if reason == "" {
			continue
		} else if o.Scaled.Launched && v.queue.MinNodes > 0 && spare <= 0 {
			p.holdups = append(p.holdups, fmt.Sprintf("Some nodes stay, because the software profile's --min-nodes is %d", v.queue.MinNodes))
			continue
		}
		if count, cost = count-1, cost-o.cost; o.phase == serving || o.phase == coming {
			working--
		}
		if o.Scaled.Launched {
			spare--
		}
		i := slices.IndexFunc(p.endings, func(e ending) bool { return e.reason == reason && e.nodes[0].Scaled.Launched == o.Scaled.Launched })
		if i < 0 {
			i, p.endings = len(p.endings), append(p.endings, ending{reason: reason})
		}
		p.endings[i].nodes = append(p.endings[i].nodes, o)
	}
}

// snub keeps jobs that wait for something we cannot see from having nodes started over and over.
func (v *survey) snub(shapes []schedulers.Shape) {
	for _, shape := range shapes {
		jobs := 0
		for _, demand := range v.reading.Demand {
			if demand.Shape == shape {
				jobs += demand.Jobs
			}
		}
		v.snubbed[shape] = snub{jobs, v.now.Add(longPause)}
	}
}
