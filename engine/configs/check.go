package configs

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"cluster/tortuga/adapters"
	"cluster/tortuga/adapters/builtin"
	"cluster/tortuga/adapters/protocol"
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
	if err == nil {
		err = c.Complete(state, adapter, config)
	}
	if err != nil {
		return result, err
	}
	connection, err := c.Connect(state, adapter, config)
	if err == nil {
		result.Message, err = connection.Check(ctx)
	}
	return result, err
}

// Complete names each setting that would stop a launch. A nil config is Default.
func (c Configs) Complete(state *store.State, adapter *model.Adapter, config *model.AdapterConfig) error {
	var bad model.BadLines
	for _, problem := range c.problems(adapter, catalog.Effective(state, adapter, config)) {
		bad.Add(0, model.Errorf(model.Invalid, "Setting [%s]: %s", problem.Key, problem.Value))
	}
	return bad.Err()
}

// Connect does not ask for complete settings: instances must still be listed and deleted when an image is no longer named.
func (c Configs) Connect(state *store.State, adapter *model.Adapter, config *model.AdapterConfig) (_ adapters.Connection, err error) {
	connection := adapters.Connection{Adapter: adapter, Program: c.program(state, adapter), Root: string(c.Root), Settings: protocol.Settings{},
		Installer: hex.EncodeToString(c.Keys.Derive("installer tag")[:8])}
	for key, value := range catalog.Effective(state, adapter, config) {
		if value.Sealed != nil {
			if value.Value, err = c.Keys.Unseal(value.Sealed); err != nil {
				return connection, fmt.Errorf("the secret [%s]: %w", key, err)
			}
		}
		if isSecret(adapter, value) {
			connection.Secrets = append(connection.Secrets, value.Value)
		}
		if setting := adapter.Setting(key); setting != nil && setting.NamesFile(value.Value) && setting.Separator == "" {
			value.Value = adapters.FilePath(c.Root.Config(), value.Value)
		}
		connection.Settings[key] = value.Value
	}
	return connection, nil
}

func (c Configs) program(state *store.State, adapter *model.Adapter) string {
	switch kit := catalog.KitOf(state, adapter); {
	case kit != nil:
		return filepath.Join(c.Root.Kits(), kit.Folder(), adapter.Program)
	case adapter.Name == builtin.Simulated.Name:
		self, _ := os.Executable()
		return self
	case adapter.Program != "":
		return filepath.Join(c.Programs, adapter.Program)
	}
	return ""
}
