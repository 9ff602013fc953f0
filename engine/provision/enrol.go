package provision

import (
	"context"
	"strings"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/auth"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

var errBadToken = model.Errorf(model.NotAuthorised, "The token is unknown, spent or out of date; boot the node from the network again")

// Enrol binds a boot's token to the first key that presents it. That closes the
// boot's URLs and the grant to wipe. The same key may ask again.
func (p *Provisioner) Enrol(ctx context.Context, in api.Enrolment) (api.Certificate, error) {
	key, keyHash, err := auth.ParseRequest(in.CSR)
	if err != nil {
		return api.Certificate{}, err
	}
	identity := model.Identity{KeyHash: keyHash, TokenHash: api.Hash([]byte(in.Token))}
	node := nodeNamedBy(p.store.View(), in.Token)
	if node == nil || node.Identity == nil || *node.Identity != identity {
		if err := p.bind(ctx, in.Token, identity); err != nil {
			return api.Certificate{}, err
		}
	}
	der, err := p.authority.Issue(node, key)
	return api.Certificate{DER: der}, err
}

func (p *Provisioner) bind(ctx context.Context, token string, identity model.Identity) error {
	b, err := p.bootOf(p.store.View(), token)
	if err != nil {
		return errBadToken
	}
	if b.node.Identity != nil && p.agentAnswers(ctx, b.node.ID) {
		const reason = "a second machine tried to enrol as this node while the first still answers; look for a duplicate or forged MAC address"
		p.Saw(b.node.ID, model.StageFailed, reason)
		return model.Errorf(model.NotAuthorised, reason)
	}
	err = p.store.Update(func(tx *store.Tx) error {
		b, err := p.bootOf(tx.State, token)
		if err != nil {
			return errBadToken
		}
		state := model.Provisioned
		if b.node.State == model.Installed && b.kit.IsDiskless() {
			state = model.Installed
		}
		node := b.node.Entering(state, "", tx.Now)
		node.Identity, node.Wipe = &identity, nil
		return tx.Put(node)
	})
	if err == nil {
		p.Saw(b.node.ID, model.StageEnrolled, "")
	}
	return err
}

// Report takes an agent's word on its own progress.
func (p *Provisioner) Report(id model.ID, in api.Progress) error {
	detail := nodeText(in.Detail)
	switch in.Stage {
	case model.StageImage:
		p.Saw(id, in.Stage, detail)
		return nil
	case model.StageFailed:
		p.Saw(id, in.Stage, detail)
		return p.store.Update(func(tx *store.Tx) error { return markFailed(tx, id, detail) })
	case model.StageReady:
		p.Saw(id, in.Stage, "")
		return p.store.Update(func(tx *store.Tx) error {
			node := tx.Nodes.Get(id)
			// The agent of a node that awaits its reinstall speaks for the old system.
			if node == nil || node.Wipe != nil || node.State == model.Expired || node.State == model.Installed && node.Message == "" {
				return nil
			}
			return tx.Put(node.Entering(model.Installed, "", tx.Now))
		})
	}
	return model.Errorf(model.BadRequest, "An agent cannot report the stage %q", in.Stage)
}

// nodeText bounds and defuses what a node says.
func nodeText(text string) string {
	const limit = 400
	return model.Printable(strings.ToValidUTF8(text[:min(len(text), limit)], ""))
}
