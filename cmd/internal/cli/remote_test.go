package cli_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

func TestTheOpenAPIDocumentIsValidAndDescribesTheAnswers(t *testing.T) {
	c, _, request := twoTeams(t)
	c.Run("adapter-mgmt create -r simulated -p Default -s secretkey=x")
	c.Run("add-dns-record switch 192.0.2.1")
	reader := c.admin("reader", "--unrestricted --read-only")
	response := reader.open("GET", "/v1/openapi.json", "")
	defer response.Body.Close()
	document, err := openapi3.NewLoader().LoadFromIoReader(response.Body)
	must(t, err)
	must(t, document.Validate(t.Context()))
	for _, route := range api.Operations {
		described := document.Paths.Value(route.Path).GetOperation(route.Method).Responses.Status(http.StatusOK).Value.Content.Get("application/json")
		if route.Method != "GET" || route.Content != "" || route.Name == api.GetPuppetLog.Name { // that needs Puppet
			continue
		}
		route.Path = withRealNames(route.Path, request)
		query := map[string]string{api.ListConfigs.Name: "adapter=simulated", api.ListNodes.Name: "timeline=true", api.GetSoftwareProfile.Name: "nodes=true", api.Classify.Name: "spec=n1"}
		status, answer := reader.try(route, query[route.Name])
		var value any
		must(t, json.Unmarshal([]byte(answer), &value))
		if err := described.Schema.Value.VisitJSON(value); err != nil || status != http.StatusOK {
			t.Errorf("%s: %d, %v", route.Name, status, err)
		}
	}
}

func TestGuessingAPasswordIsSlowedDownButTokensStillWork(t *testing.T) {
	c := newInstaller(t)
	ada := c.admin("ada", "")
	remote := "get-admin --url " + c.url()
	harness.Eventually(t, "the refusals to change", func() bool {
		return strings.Contains(c.Try(remote+" --username ada --password guess").Err, "Too many logins have failed")
	})
	c.Run(remote + " --token " + ada.token)
	c.Run("get-admin --username ada --password password") // from elsewhere
}

func TestASitesCertificateIsTakenUpWithoutARestartAndAgentsKeepOurs(t *testing.T) {
	c := newCluster(t, rootImage(t))
	remote := "status --url " + c.url() + " --token " + c.admin("ada", "--unrestricted").token
	c.Run(remote)
	must(t, os.MkdirAll(c.Root.SiteCertificates(), 0o755))
	for range 2 {
		key, certificate := selfSigned(t, c.address(1))
		must(t, os.WriteFile(filepath.Join(c.Root.SiteCertificates(), "server.key"), key, 0o600))
		contains(t, c.Run("status"), "Warning: the certificate in")
		must(t, os.WriteFile(filepath.Join(c.Root.SiteCertificates(), "server.crt"), certificate, 0o644))
		c.Run(remote + " --ca-file " + file(t, string(certificate)))
		c.refuses(remote, 2, "not trusted", "--ca-file")
		c.Run(remote + " --no-verify")
	}
	must(t, c.add(1).BootDiskless(c.ctx()))
	c.refuses("status --url http://"+c.address(1), 8, "https://")
}

func selfSigned(t *testing.T, address string) (key, certificate []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(address)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
}

func TestTheAPIDoesNotMoveToAnAddressThatItCannotHave(t *testing.T) {
	c := newInstaller(t)
	remote := " --url " + c.url() + " --token " + c.admin("ada", "--unrestricted").token
	c.refuses("setup --force --api-address 192.0.2.1"+remote, 8, "no address [192.0.2.1]")
	c.Run("setup --force --api-address " + c.address(7) + remote)
	c.Run("status" + strings.Replace(remote, c.address(1), c.address(7), 1))
}

func TestAWriteThatExpectsAnOldVersionChangesNothing(t *testing.T) {
	c := newCluster(t)
	client := api.Local(c.Root.Socket())
	seen, err := api.GetHardwareProfile.Call(t.Context(), client, api.ProfileQuery{Target: api.Target{Name: "compute"}})
	must(t, err)
	describe := func(text string) error {
		_, err := api.UpdateHardwareProfile.Call(api.Expecting(t.Context(), model.Version{ID: seen.ID, Revision: seen.Revision}), client,
			api.HardwareProfileChange{Target: api.Target{Name: "compute"}, ProfileChange: api.ProfileChange{Description: &text}})
		return err
	}
	must(t, describe("first"))
	equal(t, model.AsError(describe("second")).Code, model.Stale)
	contains(t, c.Run("get-hardware-profile compute"), "Description: first")

	// Another record under the same name, at the revision that was seen.
	c.Run("delete-hardware-profile compute")
	c.Run("create-hardware-profile compute")
	equal(t, model.AsError(describe("third")).Code, model.Stale)
}
