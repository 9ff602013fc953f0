package provision

import (
	"crypto/rand"
	"crypto/subtle"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/netboot"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// A boot has one token, "NODE-SECRET". DHCP offers it, fetching the script
// starts the boot, and enrolling spends it. Until the script is fetched an
// earlier boot stays valid, so a forged DHCP packet disturbs nothing.

const (
	offerLife        = 10 * time.Minute
	disklessBootLife = time.Hour
)

type offer struct {
	token    string
	mac      model.MAC
	platform netboot.Platform
	made     time.Time
}

// BootToken offers a token, the same one until it is used.
func (p *Provisioner) BootToken(lease netboot.Lease, platform netboot.Platform) (token string) {
	p.with(lease.Node, func(live *liveNode) {
		if live.offer.token == "" || time.Since(live.offer.made) > offerLife {
			live.offer = offer{token: tokenFor(lease.Node, rand.Text()), made: time.Now()}
		}
		live.offer.mac, live.offer.platform = lease.MAC, platform
		token = live.offer.token
	})
	return token
}

func tokenFor(node model.ID, secret string) string {
	return strconv.FormatUint(uint64(node), 10) + "-" + secret
}

// nodeNamedBy proves nothing: it only says whose token this claims to be.
func nodeNamedBy(state *store.State, token string) *model.Node {
	number, _, _ := strings.Cut(token, "-")
	id, _ := strconv.ParseUint(number, 10, 64)
	return state.Nodes.Get(model.ID(id))
}

func sameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// takeOffer spends the offer of a token, if there is one.
func (p *Provisioner) takeOffer(node model.ID, token string) (taken offer, found bool) {
	p.with(node, func(live *liveNode) {
		if sameSecret(live.offer.token, token) && time.Since(live.offer.made) <= offerLife {
			taken, found, live.offer = live.offer, true, offer{}
		}
	})
	return taken, found
}

// bootOf finds the boot under way that a token belongs to.
func (p *Provisioner) bootOf(state *store.State, token string) (*boot, error) {
	node := nodeNamedBy(state, token)
	if node == nil || node.State == model.Deleted {
		return nil, fs.ErrNotExist
	}
	var current model.Boot
	switch kit := state.OSKitOf(node); {
	case kit.InstallsToDisk() && node.Wipe.Open(time.Now()):
		current = node.Wipe.Boot
	case kit.IsDiskless():
		p.with(node.ID, func(live *liveNode) {
			if time.Since(live.began) <= disklessBootLife {
				current = live.boot
			}
		})
	}
	_, sameCard := node.NICWith(current.MAC)
	if hash := api.Hash([]byte(token)); !sameCard || hash != current.TokenHash || node.Identity != nil && node.Identity.TokenHash == hash {
		return nil, fs.ErrNotExist
	}
	b := newBoot(state, node, token, current)
	if current.Image != 0 && b.Image != current.Image {
		return nil, fs.ErrNotExist // its version is gone, and another's root would not suit its kernel
	}
	return b, nil
}
