package server

import (
	"context"
	"net/http"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/events"
	"cluster/tortuga/engine/inventory"
	"cluster/tortuga/engine/kits"
	"cluster/tortuga/engine/layout"
	"cluster/tortuga/engine/provision"
	"cluster/tortuga/engine/requests"
	"cluster/tortuga/engine/services"
	"cluster/tortuga/engine/setup"
	"cluster/tortuga/netboot"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// Admin is the API for admins. Whoever can open the unix socket owns the root,
// and acts as the first admin.
type Admin struct {
	Store    *store.Store
	Events   *events.Buffer
	Cluster  *provision.Provisioner
	Importer *kits.Importer
	Services *services.Supervisor
	Setup    *setup.Setup
	Root     layout.Root
	Version  string
	Started  time.Time
	Stop     func()
}

// Handler lists every route. The first few work before setup, for the wizard.
func (a *Admin) Handler() http.Handler {
	mux := http.NewServeMux()
	handle(mux, api.GetStatus, func(*http.Request, api.None) (api.Status, error) { return a.status(), nil })
	handle(mux, api.StopEngine, func(*http.Request, api.None) (api.None, error) { a.Stop(); return api.None{}, nil })
	handle(mux, api.RunSetup, func(_ *http.Request, in api.Setup) (api.SetupResult, error) {
		defer a.Services.Sync()
		return a.Setup.Run(in)
	})
	handle(mux, api.ListInterfaces, func(*http.Request, api.None) ([]api.Interface, error) {
		return inventory.Interfaces(a.Store.View(), api.None{})
	})
	handle(mux, api.ProbeInterface, a.probe)
	handle(mux, api.InspectMedia, func(r *http.Request, in api.Import) (api.Media, error) { return a.Importer.Inspect(r.Context(), in) })
	mux.HandleFunc(api.WatchEvents.Method+" "+api.WatchEvents.Path, a.watch)

	handle(mux, api.AddNIC, rewiring(a, inventory.AddNIC))
	handle(mux, api.ListNetworks, reading(a, inventory.ListNetworks))
	handle(mux, api.AddNetwork, writing(a, inventory.AddNetwork))
	handle(mux, api.UpdateNetwork, writing(a, inventory.UpdateNetwork))

	handle(mux, api.EnableComponent, rewiring(a, kits.EnableComponent))
	handle(mux, api.DisableComponent, rewiring(a, kits.DisableComponent))
	handle(mux, api.ListOSKits, reading(a, kits.ListOSKits))
	handle(mux, api.InstallOSKit, afterSetup(a, a.Importer.Install))

	handle(mux, api.ListHardwareProfiles, reading(a, inventory.ListHardwareProfiles))
	handle(mux, api.CreateHardwareProfile, writing(a, inventory.CreateHardwareProfile))
	handle(mux, api.UpdateHardwareProfile, writing(a, inventory.UpdateHardwareProfile))
	handle(mux, api.ListSoftwareProfiles, reading(a, inventory.ListSoftwareProfiles))
	handle(mux, api.CreateSoftwareProfile, writing(a, inventory.CreateSoftwareProfile))
	handle(mux, api.UpdateSoftwareProfile, writing(a, inventory.UpdateSoftwareProfile))
	handle(mux, api.SetMapping, writing(a, inventory.SetMapping))
	handle(mux, api.DeleteMapping, writing(a, inventory.DeleteMapping))

	handle(mux, api.ListNodes, reading(a, a.listNodes))
	handle(mux, api.AddNodes, afterSetup(a, a.addNodes))
	handle(mux, api.DeleteNodes, writing(a, inventory.DeleteNodes))
	handle(mux, api.RebootNodes, afterSetup(a, a.Cluster.Reboot))
	handle(mux, api.SetNodeStatus, writing(a, inventory.SetNodeStatus))

	handle(mux, api.ListRequests, reading(a, requests.List))
	handle(mux, api.GetRequest, afterSetup(a, a.Importer.Request))
	return mux
}

func afterSetup[In, Out any](a *Admin, operation func(context.Context, In) (Out, error)) func(*http.Request, In) (Out, error) {
	return func(r *http.Request, in In) (out Out, err error) {
		if a.Store.View().Settings() == nil {
			return out, a.Root.NotSetUp()
		}
		return operation(r.Context(), in)
	}
}

func reading[In, Out any](a *Admin, operation func(*store.State, In) (Out, error)) func(*http.Request, In) (Out, error) {
	return afterSetup(a, func(_ context.Context, in In) (Out, error) { return operation(a.Store.View(), in) })
}

func writing[In, Out any](a *Admin, operation func(*store.Tx, In) (Out, error)) func(*http.Request, In) (Out, error) {
	return afterSetup(a, func(_ context.Context, in In) (Out, error) { return write(a.Store, operation, in) })
}

func write[In, Out any](s *store.Store, operation func(*store.Tx, In) (Out, error), in In) (out Out, err error) {
	err = s.Update(func(tx *store.Tx) (err error) {
		tx.Owner = tx.Settings().Admin
		out, err = operation(tx, in)
		return err
	})
	return out, err
}

// rewiring is a write that changes what the engine listens on. It is refused
// if a port is taken, and returns once the services run.
func rewiring[In, Out any](a *Admin, operation func(*store.Tx, In) (Out, error)) func(*http.Request, In) (Out, error) {
	checked := func(tx *store.Tx, in In) (Out, error) {
		out, err := operation(tx, in)
		if err == nil {
			err = a.Services.Check(tx)
		}
		return out, err
	}
	return afterSetup(a, func(_ context.Context, in In) (Out, error) {
		defer a.Services.Sync()
		return write(a.Store, checked, in)
	})
}

func (a *Admin) listNodes(state *store.State, in api.NodeFilter) ([]api.Node, error) {
	nodes, err := inventory.ListNodes(state, in)
	if in.Timeline {
		a.Cluster.AddTimelines(nodes)
	}
	return nodes, err
}

func (a *Admin) addNodes(_ context.Context, in api.NewNodes) (api.Request, error) {
	request, err := write(a.Store, inventory.AddNodes, in)
	request.Warnings = a.warnings(a.Services.Status())
	return request, err
}

func (a *Admin) probe(r *http.Request, in api.Target) (api.Probe, error) {
	servers, err := netboot.OtherDHCPServers(r.Context(), in.Name)
	if err != nil {
		return api.Probe{}, model.Errorf(model.OperationFailed, "Cannot listen for other DHCP servers on %s (%v); that needs root and an interface that is up", in.Name, err)
	}
	return api.Probe{Servers: servers}, nil
}
