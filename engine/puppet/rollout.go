package puppet

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/requests"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// rollout is one update. Its environments are fixed at its start, so that every batch gets the same code.
type rollout struct {
	api.Update
	request      string
	nodes        []*model.Node
	environments map[model.ID]*environment

	mu       sync.Mutex
	outcomes map[model.PuppetOutcome]int
}

// Schedule fetches the control repositories, and starts an update. It is refused if an environment cannot be made.
func (u *Updater) Schedule(ctx context.Context, s *store.Session, in api.Update) (api.Request, error) {
	state := s.View()
	if in.Batch < 0 || in.MaxFailures < 0 || in.MaxFailures > 0 && in.Batch == 0 {
		return api.Request{}, model.Errorf(model.InvalidArgument, "Give --batch a number of nodes, and --max-failures only beside it")
	}
	nodes, err := chosen(state, in)
	if err != nil {
		return api.Request{}, err
	}
	r, err := u.plan(ctx, state, in, nodes, true)
	if err != nil {
		return api.Request{}, err
	}
	request, err := u.start(r, s.Update)
	if unmatched := inventory.Unmatched(state, in.Spec).Unmatched; len(unmatched) > 0 {
		request.Warnings = []string{"no node is called " + model.Fold(unmatched)}
	}
	return request, err
}

// chosen leaves out nodes that have no system yet, which run Puppet when they get one.
func chosen(state *store.State, in api.Update) (nodes []*model.Node, err error) {
	if in.Spec != "" {
		nodes, err = inventory.SelectToChange(state, in.Spec)
	} else {
		nodes, _ = inventory.Select(state, "*") // a restricted admin may have none
	}
	var only *model.SoftwareProfile
	if err == nil && in.SoftwareProfile != "" {
		only, err = inventory.FindSoftware(state, in.SoftwareProfile)
	}
	return slices.DeleteFunc(nodes, func(node *model.Node) bool {
		hasSystem := node == state.Installer() || node.Identity != nil && node.Wipe == nil && node.State != model.Expired
		return !hasSystem || !state.Actor.Controls(node) || only != nil && node.SoftwareProfile != only.ID
	}), err
}

func (u *Updater) plan(ctx context.Context, state *store.State, in api.Update, nodes []*model.Node, fetch bool) (*rollout, error) {
	r, fetched := &rollout{Update: in, environments: map[model.ID]*environment{}, outcomes: map[model.PuppetOutcome]int{}}, map[[2]string]bool{}
	for _, node := range nodes {
		e := r.environments[node.SoftwareProfile]
		if e == nil {
			profile := state.SoftwareProfiles.Get(node.SoftwareProfile)
			var err error
			if source := [2]string{profile.Puppet.Repo, profile.Puppet.Ref}; fetch && source[0] != "" && !fetched[source] {
				fetched[source] = true
				_, err = u.checkouts.get(ctx, u.Root, profile.Puppet, true)
			}
			if err == nil {
				e, err = u.prepare(ctx, state, profile)
			}
			if err != nil {
				return nil, err
			}
			r.environments[profile.ID] = e
		}
		// One that needs no Puppet any more still has its last run to forget.
		if e.wanted() || node.Puppet != nil && !in.Noop {
			r.nodes = append(r.nodes, node)
		}
	}
	return r, nil
}

func (u *Updater) start(r *rollout, write func(func(*store.Tx) error) error) (view api.Request, err error) {
	err = write(func(tx *store.Tx) error {
		request := requests.New(tx, model.UpdateRequest)
		if request.Count = len(r.nodes); request.Count == 0 {
			request.State = model.Done
		}
		err := tx.Put(request)
		view = requests.View(tx.State, request)
		r.request = view.ID
		return err
	})
	if err == nil && len(r.nodes) > 0 {
		u.rollouts.Go(func() { u.roll(r) })
	}
	return view, err
}

func (u *Updater) roll(r *rollout) {
	var stopped error
	left := len(r.nodes)
	for batch := range slices.Chunk(r.nodes, cmp.Or(r.Batch, len(r.nodes))) {
		u.runBatch(r, batch)
		if left -= len(batch); u.Lifetime.Err() != nil {
			return // the next engine says so
		} else if r.outcomes[model.RunFailed] > r.MaxFailures && left > 0 {
			r.outcomes[model.Skipped] += left
			stopped = model.Errorf(model.CommandFailed, "The update stopped with %s left, because Puppet failed on %d; get-puppet-log says why", model.Plural(left, "node"), r.outcomes[model.RunFailed])
			break
		}
	}
	if failures := r.outcomes[model.RunFailed]; stopped == nil && failures > 0 {
		stopped = model.Errorf(model.CommandFailed, "Puppet failed on %d of %s; get-puppet-log says why", failures, model.Plural(len(r.nodes), "node"))
	}
	u.save(r, func(request *model.Request) *model.Request { return request.Finished(stopped) })
}

func (u *Updater) runBatch(r *rollout, batch []*model.Node) {
	var runs sync.WaitGroup
	for _, node := range batch {
		runs.Go(func() {
			outcome := u.apply(node.ID, r.environments[node.SoftwareProfile], model.PuppetRun{Noop: r.Noop, Request: r.request})
			r.mu.Lock()
			r.outcomes[outcome]++
			r.mu.Unlock()
			u.save(r, func(request *model.Request) *model.Request { return new(*request) })
		})
	}
	runs.Wait()
}

func (u *Updater) save(r *rollout, change func(*model.Request) *model.Request) {
	err := u.Store.Update(func(tx *store.Tx) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		old := tx.Requests.Named(r.request)
		request := change(old)
		if request.Outcomes = maps.Clone(r.outcomes); request.State == old.State && maps.Equal(request.Outcomes, old.Outcomes) {
			return nil // another node's write has told it
		}
		return tx.Put(request)
	})
	if err != nil {
		slog.Error("cannot record an update's progress", "error", err)
	}
}

// Settle closes the updates that the last engine left. They are not taken up again, since their code may have changed.
func Settle(tx *store.Tx) error {
	for request := range tx.Before.Requests.All() {
		if request.Kind == model.UpdateRequest && request.State == model.Pending {
			if err := tx.Put(request.Finished(model.Errorf(model.General, "The engine stopped during this update; run schedule-update again"))); err != nil {
				return err
			}
		}
	}
	return nil
}

// Run updates the profiles that take terraform_data.yaml, once for each batch of changes to it, until the engine ends.
func (u *Updater) Run() {
	defer u.rollouts.Wait()
	atStart := u.terraformVersion(u.Store.View())
	for seen := atStart; ; {
		select {
		case <-time.After(5*time.Second + time.Duration(u.Store.View().Nodes.Len())*time.Millisecond):
		case <-u.Lifetime.Done():
			return
		}
		state := u.Store.View()
		latest := u.terraformVersion(state)
		if latest == seen && latest != "" { // the changes have stopped
			u.spread(state, atStart, latest)
		}
		seen = latest
	}
}

// terraformVersion is empty if no profile takes terraform_data.yaml.
func (u *Updater) terraformVersion(state *store.State) string {
	if state.SoftwareProfiles.Find(func(p *model.SoftwareProfile) bool { return p.Puppet.TerraformData }) == nil {
		return ""
	}
	return api.Hash(u.terraformData(state, nil))
}

// spread updates the nodes whose last run had another version. One that has had none from this engine is taken to have atStart.
func (u *Updater) spread(state *store.State, atStart, latest string) {
	nodes, _ := chosen(state, api.Update{})
	nodes = slices.DeleteFunc(nodes, func(node *model.Node) bool {
		if !state.SoftwareProfiles.Get(node.SoftwareProfile).Puppet.TerraformData || node.Puppet == nil || node.Puppet.Noop {
			return true
		}
		had, _ := u.given.LoadOrStore(node.ID, atStart)
		// It is stored now, so that an update that cannot start is not tried at every turn.
		return had == "" || had == latest || !u.given.CompareAndSwap(node.ID, had, latest)
	})
	r, err := u.plan(u.Lifetime, state, api.Update{}, nodes, false)
	if err == nil && len(r.nodes) > 0 {
		_, err = u.start(r, u.Store.Update)
	}
	if err != nil {
		slog.Error("cannot spread the cluster's new data", "error", err)
	}
}
