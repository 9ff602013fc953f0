package provision

import (
	"crypto"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/auth"
	"cluster/tortuga/store/model"
)

// ConfigOf is what a node's agent sets on its machine.
func (p *Provisioner) ConfigOf(node *model.Node) (config api.NodeConfig, err error) {
	state := p.store.View()
	zone, nic := state.Settings().DNSZone, p.bootNIC(node)
	server, installer := serverFor(state, node, nic), model.ShortName(state.Installer().Name)
	config = api.NodeConfig{HostName: node.FQDN(zone), Search: zone, Links: linksOf(state, node, nic), Now: time.Now(), Hosts: []string{
		fmt.Sprintf("%s %s %s", nic.IP, node.FQDN(zone), model.ShortName(node.Name)),
		fmt.Sprintf("%s %s.%s %[2]s", server, installer, zone),
	}}
	config.NameServer = nameServer(state, server)
	if config.AuthorizedKeys, err = p.authorizedKeys(); err != nil {
		return config, err
	}
	if state.OSKitOf(node).IsDiskless() {
		config.Files, err = p.identityFiles(node.ID)
	}
	return config, err
}

// bootNIC is the interface of the node's last diskless boot, else its first known one.
func (p *Provisioner) bootNIC(node *model.Node) model.NIC {
	var mac model.MAC
	p.with(node.ID, func(live *liveNode) { mac = live.boot.MAC })
	if nic, found := node.NICWith(mac); found && mac != "" {
		return nic
	}
	state := p.store.View()
	i := slices.IndexFunc(node.NICs, func(nic model.NIC) bool { return nic.MAC != "" && state.Networks.Get(nic.Network).Boots() })
	return node.NICs[max(i, 0)]
}

func (p *Provisioner) authorizedKeys() ([]string, error) {
	text, err := os.ReadFile(p.root.AuthorizedKeys())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var keys []string
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			keys = append(keys, line)
		}
	}
	return keys, nil
}

// identityFiles are derived from the node's ID, so they are the same at every
// boot without being stored.
func (p *Provisioner) identityFiles(node model.ID) ([]api.File, error) {
	purpose := func(what string) string { return fmt.Sprintf("%s of node %d", what, node) }
	files := []api.File{{Path: "etc/machine-id", Mode: 0o444, Data: []byte(hex.EncodeToString(p.keys.Derive(purpose("machine ID"))[:16]) + "\n")}}
	for kind, key := range map[string]crypto.Signer{"ed25519": p.keys.Ed25519(purpose("Ed25519 host key")), "ecdsa": p.keys.ECDSA(purpose("ECDSA host key"))} {
		private, public, err := auth.SSHFiles(key)
		if err != nil {
			return nil, err
		}
		path := "etc/ssh/ssh_host_" + kind + "_key"
		files = append(files, api.File{Path: path, Mode: 0o600, Data: private}, api.File{Path: path + ".pub", Mode: 0o644, Data: public})
	}
	return files, nil
}
