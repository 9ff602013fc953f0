package provision

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

const invitationLife = 24 * time.Hour

// Invite makes a token with which a machine that already runs can enrol as a node. It replaces any earlier one.
func (p *Provisioner) Invite(tx *store.Tx, in api.Invitation) (api.JoinToken, error) {
	nodes, err := inventory.SelectCompute(tx.State, in.Node)
	if err == nil {
		_, err = inventory.SelectOne(tx.State, in.Node)
	}
	if err != nil {
		return api.JoinToken{}, err
	}
	node := *nodes[0]
	if node.Discover {
		return api.JoinToken{}, model.Errorf(model.OperationFailed, "Node [%s] waits for a machine to boot from the network; add the running one with 'add-nodes --installed'", node.Name)
	}
	engine, err := engineFor(tx.State, &node, in.Address)
	site, siteErr := p.Puppet.ReadSite(tx.SoftwareProfiles.Get(node.SoftwareProfile))
	proxy, proxyErr := site.Proxy()
	if err := cmp.Or(err, siteErr, proxyErr); err != nil {
		return api.JoinToken{}, err
	}
	join := api.Join{Engine: engine, CAHash: p.authority.Hash(), Token: tokenFor(node.ID, rand.Text()), Proxy: proxy}
	node.Invitation = &model.Invitation{Admin: tx.Owner, Profile: node.SoftwareProfile,
		Token: model.Token{Hash: api.Hash([]byte(join.Token)), Created: tx.Now, Expires: tx.Now.Add(invitationLife)}}
	return api.JoinToken{Token: join.String(), Expires: node.Invitation.Expires, Script: p.joinScript(join)}, tx.Put(&node)
}

func engineFor(state *store.State, node *model.Node, given string) (string, error) {
	settings := state.Settings()
	host, port, err := net.SplitHostPort(given)
	if err != nil {
		host, port = given, strconv.Itoa(int(settings.Ports.API))
	}
	if own := inventory.InstallerAddress(state, node); host == "" && own.IsValid() {
		host = own.String()
	} else if host == "" && settings.PublicName == "" && settings.APIAddress.IsValid() {
		host = settings.APIAddress.String()
	}
	host = cmp.Or(host, settings.PublicName, state.Installer().Name)
	if number, badPort := strconv.ParseUint(port, 10, 16); badPort != nil || number == 0 || !model.Word(host, ".-") && net.ParseIP(host) == nil {
		return "", model.Errorf(model.InvalidArgument, "%q is not an --address; give the installer's name or address, with :PORT if that differs", given)
	}
	return net.JoinHostPort(host, port), nil
}

// joinScript trusts the download by its hash, since the machine does not know our CA yet. The token stays out of any process's arguments.
func (p *Provisioner) joinScript(join api.Join) string {
	var hashes []string
	for _, arch := range []model.Arch{model.X86_64, model.AArch64} {
		if hash := p.agents.hash(arch); hash != "" {
			hashes = append(hashes, "-e "+hash)
		}
	}
	if hashes == nil {
		return ""
	}
	return fmt.Sprintf(`(set -e; f=$(mktemp -p /root); trap 'rm -f "$f"' EXIT; https_proxy=%s curl -fsSk -o "$f" "https://%s%s?arch=$(uname -m)"; `+
		`sha256sum "$f" | grep -q %s || { echo 'that is not the agent of this token' >&2; exit 1; }; chmod 700 "$f"; echo %s | "$f" join --join @/dev/stdin)`,
		shellescape.Quote(join.Proxy), join.Engine, api.GetProgram.Path, strings.Join(hashes, " "), shellescape.Quote(join.String()))
}

func invited(state *store.State, node *model.Node, token string) bool {
	if node == nil || node.Invitation == nil || !sameSecret(node.Invitation.Hash, api.Hash([]byte(token))) {
		return false
	}
	admin := state.ActorOf(node.Invitation.Admin)
	return time.Now().Before(node.Invitation.Expires) && node.Invitation.Profile == node.SoftwareProfile && api.InviteNode.Permit(admin) == nil && admin.Controls(node)
}
