package inventory_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// After any adds, deletes, renames, new addresses and refused writes, a new
// node gets the name and address that a search from the start would find.
func TestANewNodeAlwaysGetsTheLowestFreeNameAndAddress(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 7))
		format := []model.NameFormat{"n#N", "n#NN", "#NN7x", "A1#N.site"}[seed%4]
		network := &model.Network{Prefix: netip.MustParsePrefix("10.0.0.0/24"), Increment: 1 + random.IntN(3),
			StartIP: netip.AddrFrom4([4]byte{10, 0, 0, byte(1 + random.IntN(20))}), Gateway: netip.AddrFrom4([4]byte{10, 0, 0, 24})}
		s := furnished(t, format, network)
		someName := func() string { return model.ShortName(format.Name(1 + random.IntN(30))) }
		someNIC := func() []api.NewNodeNIC { return []api.NewNodeNIC{{IP: fmt.Sprint("10.0.0.", 1+random.IntN(60))}} }
		for range 120 {
			// Many of these are refused, which must leave no trace either.
			_ = s.Update(func(tx *store.Tx) (err error) {
				switch random.IntN(4) {
				case 0:
					_, err = inventory.DeleteNodes(tx, api.Deletion{Spec: someName() + "," + someName() + "," + someName()})
				case 1:
					_, err = inventory.UpdateNodes(tx, api.NodeChange{Spec: someName(), Name: someName()})
				case 2:
					_, err = inventory.UpdateNodes(tx, api.NodeChange{Spec: someName(), NICs: someNIC()})
				default:
					_, err = inventory.AddNodes(tx, api.NewNodes{SoftwareProfile: "p", Placeholder: true, Nodes: []api.NewNode{{}, {Name: someName(), NICs: someNIC()}}})
				}
				return err
			})
			if random.IntN(2) == 0 {
				checkNextNode(t, s, format, network)
			}
		}
	}
}

func checkNextNode(t *testing.T, s *store.Store, format model.NameFormat, network *model.Network) {
	nodes := slices.Collect(s.View().Nodes.All())
	number, address := 1, network.StartIP
	for slices.ContainsFunc(nodes, func(n *model.Node) bool { return model.ShortName(n.Name) == model.ShortName(format.Name(number)) }) {
		number++
	}
	for address == network.Gateway || slices.ContainsFunc(nodes, func(n *model.Node) bool { return len(n.NICs) > 0 && n.NICs[0].IP == address }) {
		for range network.Increment {
			address = address.Next()
		}
	}
	err := s.Update(func(tx *store.Tx) error {
		_, err := inventory.AddNodes(tx, api.NewNodes{SoftwareProfile: "p", Placeholder: true, Count: 1})
		return err
	})
	if (err == nil) != network.HasHost(address) {
		t.Fatalf("with %s next, the add gave %v", address, err)
	} else if added := s.View().Nodes.ByIP(address); err == nil && (added == nil || model.ShortName(added.Name) != model.ShortName(format.Name(number))) {
		t.Fatalf("want %s at %s, got %+v", format.Name(number), address, added)
	}
}

func furnished(t *testing.T, format model.NameFormat, network *model.Network) *store.Store {
	s, err := store.Open(filepath.Join(t.TempDir(), "db"), func(*store.State, []store.Change) {})
	if err == nil {
		t.Cleanup(func() { _ = s.Close() })
		err = s.Update(func(tx *store.Tx) error {
			installer, err := inventory.AddInstaller(tx, "head")
			err = errors.Join(err, tx.Put(network), tx.Put(&model.Settings{Installer: installer.ID, DNSZone: "test"}))
			hardware := &model.HardwareProfile{Name: "p", NameFormat: format, Networks: []model.Attachment{{Device: "eth0", Network: network.ID}}}
			return errors.Join(err, tx.Put(hardware), tx.Put(&model.SoftwareProfile{Name: "p", HardwareProfiles: []model.ID{hardware.ID}}))
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}
