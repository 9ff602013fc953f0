package agent

import (
	"context"
	"errors"
	"net/http"

	"cluster/tortuga/engine/api"
)

// installToDisk restarts the machine, and returns only if it fails.
func installToDisk(context.Context, api.BootInfo, *http.Client) error {
	return errors.New("this agent cannot install an image to disk yet")
}
