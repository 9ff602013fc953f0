package server

import (
	"net/http"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/auth"
	"cluster/tortuga/engine/provision"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// maxAgentRequest is room for the disk report of a large storage server.
const maxAgentRequest = 1 << 20

// Agents is the API for nodes. It has no route that names a node: a token or a
// certificate says who is calling, and speaks for that node alone.
func Agents(s *store.Store, cluster *provision.Provisioner) http.Handler {
	mux := http.NewServeMux()
	handle(mux, api.AskToWipe, func(_ *http.Request, in api.DiskReport) (api.WipeAnswer, error) { return cluster.AskToWipe(in) })
	handle(mux, api.Enrol, func(r *http.Request, in api.Enrolment) (api.Certificate, error) {
		return cluster.Enrol(r.Context(), in)
	})
	handle(mux, api.GetConfig, asNode(s, func(_ *http.Request, node *model.Node, _ api.None) (api.NodeConfig, error) {
		return cluster.ConfigOf(node)
	}))
	handle(mux, api.GetImage, asNode(s, func(_ *http.Request, node *model.Node, _ api.None) (api.Image, error) {
		return cluster.ImageOf(node)
	}))
	handle(mux, api.Report, asNode(s, func(_ *http.Request, node *model.Node, in api.Progress) (api.None, error) {
		return api.None{}, cluster.Report(node.ID, in)
	}))
	handle(mux, api.AwaitOrder, asNode(s, func(r *http.Request, node *model.Node, _ api.None) (api.Order, error) {
		return cluster.AwaitOrder(r.Context(), node.ID), nil
	}))
	return http.MaxBytesHandler(mux, maxAgentRequest)
}

func handle[In, Out any](mux *http.ServeMux, route api.Route[In, Out], operation func(*http.Request, In) (Out, error)) {
	mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
		in, err := decode(w, r, route)
		var out Out
		if err == nil {
			out, err = operation(r, in)
		}
		if err != nil {
			refuse(w, statusOf(err), err)
		} else {
			send(w, out)
		}
	})
}

func asNode[In, Out any](s *store.Store, operation func(*http.Request, *model.Node, In) (Out, error)) func(*http.Request, In) (Out, error) {
	return func(r *http.Request, in In) (out Out, err error) {
		node, err := auth.NodeOf(s.View(), r.TLS)
		if err != nil {
			return out, err
		}
		return operation(r, node, in)
	}
}
