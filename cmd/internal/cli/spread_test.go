package cli_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/agent"
	"cluster/tortuga/engine/api"
)

// gate holds a node's download from the installer until it opens, and notes all that the node asks for.
type gate struct {
	http.RoundTripper
	asked chan string
	open  chan struct{}
}

func (g gate) RoundTrip(request *http.Request) (*http.Response, error) {
	g.asked <- request.URL.String()
	<-g.open
	return g.RoundTripper.RoundTrip(request)
}

func TestNodesFeedEachOtherAndTheStatusTellsOfIt(t *testing.T) {
	image := rootImage(t)
	c := newCluster(t, image)
	var booting sync.WaitGroup
	var machines [3]*rack.Machine
	var failures [3]error
	var urls [3]string
	open := make(chan struct{})
	for i := range machines {
		machines[i] = c.add(i + 1)
		join, web, asked := c.joinOf(machines[i], c.netBoot(machines[i])), machines[i].Web(), make(chan string, 100)
		web.Transport = gate{web.Transport, asked, open}
		booting.Go(func() { failures[i] = agent.PrepareRoot(c.ctx(), join, agent.Sandbox(machines[i].Root()), web) })
		urls[i] = <-asked
	}
	feeds := harness.Decode[api.Status](c.Installer, "status").Spreads[0].Feeds
	equal(t, feeds[0].Source+" "+feeds[1].Source+" "+feeds[2].Source, " n1.private n2.private")
	contains(t, c.Run("status"), "Image: simulated-1-0 version 1 on "+c.site.Installer.Masked().String()+": 3 fetching, 0 done")
	// What n3 shows n2 opens nothing at the installer, nor at n1.
	for _, other := range []string{c.address(1), c.address(2)} {
		response, err := machines[2].Web().Get(strings.Replace(urls[2], c.address(3), other, 1))
		must(t, err)
		equal(t, response.StatusCode, http.StatusNotFound)
		must(t, response.Body.Close())
	}
	close(open)
	booting.Wait()
	must(t, errors.Join(failures[:]...))

	for _, machine := range machines {
		equal(t, harness.ReadFile(t, machine.Root(), "sbin/init") == harness.ReadFile(t, image, "sbin/init"), true)
	}
	status := c.Run("status")
	contains(t, status, "0 fetching, 3 done")
	body, err := api.GetMetrics.Open(t.Context(), api.Local(c.Root.Socket()), api.None{})
	must(t, err)
	defer body.Close()
	metrics, err := io.ReadAll(body)
	must(t, err)
	contains(t, string(metrics), `tortuga_spread_done_nodes{image="simulated-1-0",version="1",network="`+c.site.Installer.Masked().String()+`"} 3`)
	if token := urls[0][strings.LastIndex(urls[0], "-"):]; strings.Contains(status+c.Run("status --json")+c.Run("events --no-follow --json")+harness.ReadFile(t, c.Root.Log()), token) {
		t.Error("the token has leaked")
	}
	if _, err := machines[1].Web().Get(urls[1]); err == nil { //nolint:bodyclose // there is none
		t.Error("a node still relays after its first stage")
	}
}
