// Package engine wires the store, the boot services and the API into one
// running process. Each concern has its own package below.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/auth"
	"cluster/tortuga/engine/events"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/kits"
	"cluster/tortuga/engine/kits/repo"
	"cluster/tortuga/engine/layout"
	"cluster/tortuga/engine/provision"
	"cluster/tortuga/engine/server"
	"cluster/tortuga/engine/services"
	"cluster/tortuga/engine/setup"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// Options are all that the engine takes from outside its root.
type Options struct {
	Root    layout.Root
	Version string
	// Program is this executable. The agent lies beside it, and each of
	// Commands becomes a link to it.
	Program  string
	Commands []string
	// LoaderDirs are searched for iPXE after the root's own folder.
	LoaderDirs []string
	ResolvConf string
	Home       string
}

// Engine is a running engine.
type Engine struct {
	store   *store.Store
	events  events.Buffer
	cluster *provision.Provisioner
	running sync.WaitGroup
}

// Start returns once the API answers. The engine runs until ctx ends or it is
// told to stop.
func Start(ctx context.Context, options Options) (*Engine, error) {
	if err := options.Root.Create(); err != nil {
		return nil, fmt.Errorf("cannot prepare %s; run as its owner, or set TORTUGA_ROOT to a folder of yours: %w", options.Root, err)
	}
	e := &Engine{}
	var err error
	// The store's lock comes first: it is what makes the old socket safe to replace.
	if e.store, err = store.Open(options.Root.Store(), e.publish); err != nil {
		return nil, err
	}
	if err := e.start(ctx, options); err != nil {
		return nil, errors.Join(err, e.store.Close())
	}
	return e, nil
}

// Wait returns when the engine has stopped and released its root.
func (e *Engine) Wait() error {
	e.running.Wait()
	return e.store.Close()
}

func (e *Engine) start(ctx context.Context, options Options) error {
	root, isNew := options.Root, e.store.View().Settings() == nil
	keys, err := auth.LoadKeys(root.MasterKey(), isNew)
	if err != nil {
		return err
	}
	authority, err := auth.LoadAuthority(keys, root.CACertificate(), isNew)
	if err != nil {
		return err
	}
	agentTLS, err := authority.ServerConfig(keys.ECDSA("engine"))
	if err != nil {
		return err
	}
	socket, err := listen(root.Socket())
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	e.cluster = provision.New(e.store, &e.events, root, keys, authority, filepath.Dir(options.Program))
	supervisor := &services.Supervisor{Store: e.store, Events: &e.events, Cluster: e.cluster, Repos: repo.New(ctx, e.store),
		Agents: server.Agents(e.store, e.cluster), AgentTLS: agentTLS,
		LoaderDirs: append([]string{root.Loaders()}, options.LoaderDirs...), ResolvConf: options.ResolvConf}
	admin := &server.Admin{Store: e.store, Events: &e.events, Cluster: e.cluster, Services: supervisor,
		Importer: kits.NewImporter(ctx, e.store, root), Root: root, Version: options.Version, Started: time.Now().UTC(), Stop: stop,
		Setup: &setup.Setup{Store: e.store, Root: root, Keys: keys, Check: supervisor.Check, Program: options.Program, Commands: options.Commands, Home: options.Home}}
	if !isNew {
		if err := admin.Setup.LinkCommands(); err != nil {
			slog.Warn("cannot link the commands", "error", err)
		}
	}
	supervisor.Sync()
	e.running.Go(func() { supervisor.Run(ctx) })
	e.running.Go(func() { e.cluster.Run(ctx) })
	e.running.Go(func() {
		serveAdmins(ctx, socket, admin.Handler())
		_ = os.Remove(root.Socket())
		admin.Importer.Wait()
	})
	return nil
}

func (e *Engine) publish(state *store.State, changes []store.Change) {
	now := time.Now().UTC()
	for _, change := range changes {
		event := events.Describe(change, func(node *model.Node) api.Node { return inventory.NodeView(state, node) })
		if event.Time = now; event.Name == api.NodeDeleted {
			e.cluster.Forget(event.NodeID)
		}
		e.events.Publish(event)
	}
}

func listen(path string) (listener *net.UnixListener, err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err = api.WithShortPath(path, func(short string) error {
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short}); err == nil {
			listener.SetUnlinkOnClose(false) // the short name is valid only now
		}
		return err
	})
	return listener, err
}

func serveAdmins(ctx context.Context, socket net.Listener, handler http.Handler) {
	web := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: model.MaxTextBytes,
		BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = web.Serve(socket) }()
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		_ = web.Close()
	}
}
