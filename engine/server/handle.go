// Package server binds the API's routes to the engine's operations.
package server

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/gorilla/schema"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// handle serves a route with an operation.
func handle[In, Out any](mux *http.ServeMux, route api.Route[In, Out], operation func(*http.Request, In) (Out, error)) {
	mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) {
		in, err := decode(w, r, route)
		var out Out
		if err == nil {
			out, err = operation(r, in)
		}
		if err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out) // the client has left
	})
}

var queries = func() *schema.Decoder {
	decoder := schema.NewDecoder()
	decoder.SetAliasTag("json")
	return decoder
}()

func decode[In, Out any](w http.ResponseWriter, r *http.Request, route api.Route[In, Out]) (in In, err error) {
	if route.HasBody() {
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, model.MaxTextBytes))
		decoder.DisallowUnknownFields() // a mistyped field must not be dropped in silence
		err = decoder.Decode(&in)
	} else {
		err = queries.Decode(&in, r.URL.Query())
	}
	if target, ok := any(&in).(api.Targeted); ok {
		*target.PathName() = r.PathValue("name")
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return in, model.Errorf(model.BadRequest, "The request is larger than the limit of %d bytes; split it", tooLarge.Limit)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return in, model.Errorf(model.BadRequest, "The engine cannot read the request (%v); if you upgraded Tortuga, run 'tortuga stop' and try again", err)
	}
	return in, nil
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		switch refusal.Code {
		case model.NotAuthorised:
			status = http.StatusForbidden
		case model.NodeNotFound, model.KitNotFound, model.NetworkNotFound, model.HardwareProfileNotFound, model.SoftwareProfileNotFound:
			status = http.StatusNotFound
		default:
			status = http.StatusBadRequest
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(api.Failure{Error: model.AsError(err)})
}
