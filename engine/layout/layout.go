// Package layout names the files under $TORTUGA_ROOT.
package layout

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"cluster/tortuga/store/model"
)

// Root is the absolute path of the folder that holds all state.
type Root string

// FromEnvironment reads $TORTUGA_ROOT.
func FromEnvironment() (Root, error) {
	path, err := filepath.Abs(cmp.Or(os.Getenv("TORTUGA_ROOT"), "/opt/tortuga"))
	return Root(path), err
}

// Create makes the folders that an engine needs before setup.
func (r Root) Create() error {
	return errors.Join(os.MkdirAll(string(r), 0o755), os.MkdirAll(r.Cache(), 0o700), os.Chmod(r.Var(), 0o700))
}

func (r Root) join(name string) string { return filepath.Join(string(r), name) }

// Bin holds a link to tortuga for each command.
func (r Root) Bin() string { return r.join("bin") }

// Config holds the files that admins edit.
func (r Root) Config() string { return r.join("config") }

// AuthorizedKeys lists the SSH keys that may log in to nodes as root.
func (r Root) AuthorizedKeys() string { return r.join("config/authorized_keys") }

// Loaders holds iPXE builds that take precedence over the distribution's.
func (r Root) Loaders() string { return r.join("config/loaders") }

// Depot is the default home of OS kits.
func (r Root) Depot() string { return r.join("depot") }

// CACertificate is the certificate that agents trust.
func (r Root) CACertificate() string { return r.join("etc/CA/ca.pem") }

// SSHKey is a private key that every node accepts for root.
func (r Root) SSHKey() string { return r.join("etc/ssh/id_ed25519") }

// AdminPassword holds the password that setup generated, if it did.
func (r Root) AdminPassword() string { return r.join("etc/admin-password") }

// Var is open to the root's owner alone, which is what guards the socket.
func (r Root) Var() string { return r.join("var") }

// Store is the bbolt file.
func (r Root) Store() string { return r.join("var/tortuga.db") }

// MasterKey is the secret from which the engine derives its other keys.
func (r Root) MasterKey() string { return r.join("var/master.key") }

// Socket is where the engine serves the API.
func (r Root) Socket() string { return r.join("var/engine.sock") }

// Log receives the output of an engine that started by itself.
func (r Root) Log() string { return r.join("var/engine.log") }

// Cache holds files that the engine can make again.
func (r Root) Cache() string { return r.join("var/cache") }

// NotSetUp is the refusal of any work in a root that setup has not prepared.
func (r Root) NotSetUp() error {
	return model.Errorf(model.Configuration, "Tortuga is not set up in %s; run 'tortuga' for the wizard or 'tortuga setup --defaults', or set TORTUGA_ROOT", r)
}
