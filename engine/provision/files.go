package provision

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/cavaliergopher/cpio"
	"github.com/klauspost/compress/gzip"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/kits/image"
	"cluster/tortuga/netboot"
	"cluster/tortuga/store/model"
)

// The files of a boot, besides the kit's kernel and initrd and the bare agent.
const (
	agentInitrd = "agent.img"
	bootInitrd  = "boot.img"
	answersFile = "answers.cfg"
)

// BootFile opens a file of a boot under way. Fetching spends nothing.
func (p *Provisioner) BootFile(token, name string) (io.ReadSeekCloser, error) {
	b, err := p.bootOf(p.store.View(), token)
	if err != nil {
		return nil, err
	}
	var path string
	switch {
	case name == image.KernelFile:
		p.Saw(b.node.ID, model.StageKernel, "")
		path = cmp.Or(p.ownFile(b, name), kitFile(b.state, b.kit, name))
	case name == image.InitrdFile:
		p.Saw(b.node.ID, model.StageInitrd, "")
		path = cmp.Or(p.ownFile(b, name), kitFile(b.state, b.kit, name))
	case name == agentInitrd:
		path, err = p.agents.initrd(b.kit.Arch)
	case name == api.AgentFile:
		path, err = p.agents.executable(b.kit.Arch)
	case name == bootInitrd:
		return p.bootInitrd(b)
	case name == answersFile && b.kit.InstallsToDisk():
		p.Saw(b.node.ID, model.StageAnswers, "")
		text, err := p.install(b).Render(p.root.Config())
		return inMemory{bytes.NewReader([]byte(text))}, err
	default:
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// bootInitrd holds what belongs to this boot alone.
func (p *Provisioner) bootInitrd(b *boot) (io.ReadSeekCloser, error) {
	var archive bytes.Buffer
	initrd := image.NewInitrd(&archive, gzip.StatelessCompression, "lib", "usr", "usr/lib")
	if b.kit.Method == model.Preseed {
		for _, hook := range p.install(b).DebianHooks() {
			initrd.Add(hook.Path, cpio.FileMode(hook.Mode), hook.Data)
		}
	} else {
		info, err := json.Marshal(api.BootInfo{Join: p.join(b).String(), Link: linkOf(b.state, b.nic)})
		if err != nil {
			return nil, err
		}
		initrd.Add(api.BootInfoFile, 0o600, info)
	}
	err := initrd.Close()
	return inMemory{bytes.NewReader(archive.Bytes())}, err
}

// imageToken lasts as long as the node's key. Only the node hears it, over TLS.
func (p *Provisioner) imageToken(node *model.Node) string {
	return tokenFor(node.ID, hex.EncodeToString(p.keys.Derive("image " + node.Identity.KeyHash)[:16]))
}

// ImageOf tells an enrolled diskless node where its root is and how to check it.
func (p *Provisioner) ImageOf(node *model.Node) (api.Image, error) {
	state := p.store.View()
	kit := state.OSKitOf(node)
	if !kit.IsDiskless() {
		return api.Image{}, model.Errorf(model.KitNotFound, "Node [%s] is not diskless", node.Name)
	}
	found := api.Image{URL: fmt.Sprintf("http://%s:%d%s%s", inventory.ServerFor(state, node, p.bootNIC(state, node)), state.Settings().Ports.HTTP, netboot.ImagePath, p.imageToken(node))}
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
	if node == nil || node.Identity == nil || state.OSKitOf(node) == nil || !sameSecret(token, p.imageToken(node)) {
		return nil, fs.ErrNotExist
	}
	return os.Open(kitFile(state, state.OSKitOf(node), image.RootFile))
}
