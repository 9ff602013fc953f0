package provision

import (
	"slices"
	"sync"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/netboot"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

const maxStrangers = 1000

// strangers is a ring of the latest unknown machines.
type strangers struct {
	mu    sync.Mutex
	ring  []api.Stranger
	slots map[model.MAC]int
	added int
}

func (s *strangers) note(stranger api.Stranger) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots == nil {
		s.slots = map[model.MAC]int{}
	}
	slot, known := s.slots[stranger.MAC]
	if !known {
		if slot = s.added % maxStrangers; slot == len(s.ring) {
			s.ring = append(s.ring, api.Stranger{})
		}
		delete(s.slots, s.ring[slot].MAC)
		s.slots[stranger.MAC] = slot
		s.added++
	}
	s.ring[slot] = stranger
	return !known
}

// Stranger lists an unknown machine, and lets it in if a discovery is open. It
// gets its answer when it asks again, which firmware does within seconds.
func (p *Provisioner) Stranger(machine netboot.Stranger) {
	if p.store.View().Nodes.ByMAC(machine.MAC) != nil {
		return // a node's card that is not ours to serve
	}
	isNew := p.strangers.note(api.Stranger{MAC: machine.MAC, Firmware: string(machine.Platform), Via: machine.Link[0], Seen: time.Now().UTC()})
	message := "an unknown " + string(machine.Platform) + " machine wants to boot"
	if p.store.View().Nodes.Unclaimed.Len() > 0 {
		p.later(func(tx *store.Tx) error {
			return inventory.Claim(tx, machine.MAC, machine.Platform.Arch(), machine.Link)
		})
	} else {
		message += "; add-nodes --mac-addr adds it"
	}
	if isNew {
		p.events.Publish(api.Event{Name: api.UnknownMachine, Subject: string(machine.MAC), Message: message})
	}
}

// Strangers lists the machines that tried to boot and are still unknown, latest first.
func (p *Provisioner) Strangers() []api.Stranger {
	p.strangers.mu.Lock()
	list := append([]api.Stranger{}, p.strangers.ring...)
	p.strangers.mu.Unlock()
	state := p.store.View()
	list = slices.DeleteFunc(list, func(s api.Stranger) bool { return state.Nodes.ByMAC(s.MAC) != nil })
	slices.SortFunc(list, func(a, b api.Stranger) int { return b.Seen.Compare(a.Seen) })
	return list
}
