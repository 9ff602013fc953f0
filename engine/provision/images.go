package provision

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/kits/image"
	"cluster/tortuga/netboot"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// entitlement is the image that a node may read, at the version that its boot began with, or nil. The token
// lasts as long as a diskless node's key, or as an install. Only the node hears it, over TLS.
func (p *Provisioner) entitlement(state *store.State, node *model.Node) (kit *model.OSKit, token string) {
	var secret string
	switch kit = state.OSKitOf(node); {
	case kit.IsDiskless() && node.Identity != nil && node.Booted.Kit == kit.ID:
		kit, secret = kit.At(node.Booted.Version), node.Identity.KeyHash
	case kit.IsImage() && node.Wipe.Open(time.Now()) && node.Wipe.Boot.TokenHash != "":
		kit, secret = kit.At(node.Wipe.Boot.Image), node.Wipe.Boot.TokenHash
	default:
		return nil, ""
	}
	return kit, tokenFor(node.ID, hex.EncodeToString(p.keys.Derive("image " + secret)[:16]))
}

// ImageOf tells a booting node where its root is and how to check it.
func (p *Provisioner) ImageOf(node *model.Node) (api.Image, error) {
	state := p.store.View()
	kit, token := p.entitlement(state, node)
	if kit == nil {
		return api.Image{}, model.Errorf(model.KitNotFound, "Node [%s] is not booting an image, or its version has been deleted; boot it from the network again", node.Name)
	}
	found := api.Image{URL: fmt.Sprintf("http://%s:%d%s%s", inventory.ServerFor(state, node, p.bootNIC(state, node)), state.Settings().Ports.HTTP, netboot.ImagePath, token)}
	data, err := os.ReadFile(kitFile(state, kit, image.ManifestFile))
	if err == nil {
		err = json.Unmarshal(data, &found.Manifest)
	}
	if err != nil {
		return found, model.Errorf(model.FileMissing, "kit %s is incomplete (%v); run install-os-kit --force", kit.Spec(), err)
	}
	return found, nil
}

// Image opens the root image that ImageOf pointed a node at.
func (p *Provisioner) Image(token string) (io.ReadSeekCloser, error) {
	state := p.store.View()
	node := nodeNamedBy(state, token)
	if node == nil {
		return nil, fs.ErrNotExist
	}
	kit, own := p.entitlement(state, node)
	if kit == nil || !sameSecret(token, own) {
		return nil, fs.ErrNotExist
	}
	return os.Open(kitFile(state, kit, image.RootFile))
}
