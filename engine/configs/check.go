package configs

import (
	"context"
	"path/filepath"

	"cluster/tortuga/adapters"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/catalog"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// Check has the adapter try a profile's connection, as the profile would be
// after a change. Nothing is stored, and the profile need not exist yet.
func (c Configs) Check(ctx context.Context, s *store.Session, in api.ConfigChange) (result api.Checked, err error) {
	state := s.View()
	adapter, config, err := find(state, in.ConfigChoice)
	if adapter != nil && config == nil && len(in.Set) > 0 {
		config, err = blank(state, adapter, in.Profile, false)
	}
	if err == nil {
		config, err = c.changed(adapter, *config, in)
	}
	if err != nil {
		return result, err
	}
	view, err := c.view(state, adapter, config, true)
	var bad model.BadLines
	for _, problem := range view.Problems {
		bad.Add(0, model.Errorf(model.Invalid, "Setting [%s]: %s", problem.Key, problem.Value))
	}
	if bad.Add(0, err); bad.Err() != nil {
		return result, bad.Err()
	}
	values := map[string]string{}
	for _, value := range view.Effective {
		values[value.Key] = value.Value
	}
	var secretKeys []string
	for key, value := range catalog.Effective(state, adapter, config) {
		if isSecret(adapter, value) {
			secretKeys = append(secretKeys, key)
		}
	}
	var program string
	if kit := catalog.KitOf(state, adapter); kit != nil {
		program = filepath.Join(c.Kits, kit.Folder(), adapter.Program)
	}
	result.Message, err = adapters.Check(ctx, adapter, program, values, secretKeys, c.Dir)
	return result, err
}
