package cli_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

const bmcPassword = "calvin and hobbes"

type object = map[string]any

// redfishBMC has the layout of the DMTF's rackmount mockup, and keeps to DSP0266 strictly: only the root is open
// to all, a PATCH needs the present ETag, and unknown or unlisted values are refused.
type redfishBMC struct {
	address string

	mu          sync.Mutex
	certificate tls.Certificate
	resources   map[string]object
	version     int
	// deeds are the changes made, and logins counts the requests that had a password.
	deeds  []string
	logins int
	// hung means that the OS ignores the power button.
	hung bool
}

const (
	systemPath  = "/redfish/v1/Systems/437XR1138R2"
	chassisPath = "/redfish/v1/Chassis/1U"
	resetPath   = systemPath + "/Actions/ComputerSystem.Reset"
	movedPath   = "/redfish/v1/Moved"
)

var resetTypes = []string{"On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "Nmi", "ForceOn", "PushPowerButton"}

func link(path string) object { return object{"@odata.id": path} }

func collection(paths ...string) object {
	members := []object{}
	for _, path := range paths {
		members = append(members, link(path))
	}
	return object{"Name": "Collection", "Members@odata.count": len(members), "Members": members}
}

func newRedfishBMC(t testing.TB, mac string) *redfishBMC {
	const cards = systemPath + "/EthernetInterfaces"
	b := &redfishBMC{resources: map[string]object{
		"/redfish/v1": {"@odata.type": "#ServiceRoot.v1_15_0.ServiceRoot", "Id": "RootService", "RedfishVersion": "1.15.0",
			"Systems": link("/redfish/v1/Systems"), "Chassis": link("/redfish/v1/Chassis"), "Links": object{"Sessions": link("/redfish/v1/SessionService/Sessions")}},
		"/redfish/v1/Systems": collection(systemPath),
		systemPath: {"@odata.type": "#ComputerSystem.v1_22_0.ComputerSystem", "Id": "437XR1138R2", "SystemType": "Physical", "SerialNumber": "S" + mac,
			"Status": object{"State": "Enabled", "Health": "OK"}, "IndicatorLED": "Off", "PowerState": "Off", "EthernetInterfaces": link(cards),
			"Boot": object{"BootSourceOverrideEnabled": "Disabled", "BootSourceOverrideTarget": "None", "BootSourceOverrideMode": "UEFI",
				"BootSourceOverrideTarget@Redfish.AllowableValues": []string{"None", "Pxe", "Hdd"}},
			"Links":   object{"Chassis": []object{link(chassisPath)}},
			"Actions": object{"#ComputerSystem.Reset": object{"target": resetPath, "ResetType@Redfish.AllowableValues": resetTypes}}},
		cards:        collection(cards + "/1"),
		cards + "/1": {"Id": "1", "PermanentMACAddress": strings.ToUpper(mac), "MACAddress": strings.ToUpper(mac)},
		chassisPath:  {"Id": "1U", "ChassisType": "RackMount", "LocationIndicatorActive": false},
	}}
	b.renewCertificate(t)
	server := httptest.NewUnstartedServer(b)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // of the handshakes that are refused
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		return &tls.Config{Certificates: []tls.Certificate{b.certificate}}, nil
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	b.address = server.Listener.Addr().String()
	return b
}

// renewCertificate makes one as bad as a BMC's: self-signed, nameless and expired.
func (b *redfishBMC) renewCertificate(t testing.TB) { b.certify(t, &x509.Certificate{}) }

func (b *redfishBMC) certify(t testing.TB, template *x509.Certificate) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	b.change(func() { b.certificate = tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key} })
	return signed
}

func (b *redfishBMC) change(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *redfishBMC) set(property string, value any) {
	b.change(func() { b.resources[systemPath][property] = value })
}

// did returns the deeds since the last call.
func (b *redfishBMC) did() (deeds string) {
	b.change(func() { deeds, b.deeds = strings.Join(b.deeds, " "), nil })
	return deeds
}

func (b *redfishBMC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("OData-Version", "4.0")
	refuse := func(status int, message string) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(object{"error": object{"code": "Base.1.8.GeneralError", "message": "See ExtendedInfo.", "@Message.ExtendedInfo": []object{{"Message": message}}}})
	}
	path, etag := strings.TrimSuffix(r.URL.Path, "/"), fmt.Sprintf(`W/"%d"`, b.version)
	resource, system := b.resources[path], b.resources[systemPath]
	user, password, given := r.BasicAuth()
	if given {
		b.logins++
	}
	var body object
	_ = json.NewDecoder(r.Body).Decode(&body)
	switch kind, _ := body["ResetType"].(string); {
	case path != "/redfish/v1" && (user != "root" || password != bmcPassword):
		refuse(http.StatusUnauthorized, "There is no valid session.")
	case path == movedPath:
		http.Redirect(w, r, systemPath, http.StatusFound)
	case r.Method == http.MethodPatch && r.Header.Get("If-Match") == "":
		refuse(http.StatusPreconditionRequired, "A precondition is required.")
	case r.Header.Get("If-Match") != "" && r.Header.Get("If-Match") != etag:
		refuse(http.StatusPreconditionFailed, "The ETag does not match.")
	case r.Method == http.MethodPost && path == resetPath:
		if !slices.Contains(resetTypes, kind) || (kind == "On") == (system["PowerState"] == "On") {
			refuse(http.StatusConflict, "The reset does not suit the power state.")
			return
		} else if system["PowerState"] = "On"; kind == "ForceOff" || kind == "GracefulShutdown" && !b.hung {
			system["PowerState"] = "Off"
		}
		b.version, b.deeds = b.version+1, append(b.deeds, kind)
		w.WriteHeader(http.StatusNoContent)
	case resource == nil:
		refuse(http.StatusNotFound, "The resource was not found.")
	case r.Method == http.MethodPatch:
		if boot, isBoot := body["Boot"].(object); isBoot {
			resource, _ = resource["Boot"].(object)
			body = boot
		}
		var changed []string
		for property, value := range body {
			if _, known := resource[property]; !known {
				refuse(http.StatusBadRequest, "The property "+property+" is unknown.\x1b[2J")
				return
			}
			resource[property], changed = value, append(changed, fmt.Sprint(value))
		}
		slices.Sort(changed)
		b.version, b.deeds = b.version+1, append(b.deeds, strings.Join(changed, "+"))
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("ETag", etag)
		resource["@odata.id"] = path
		_ = json.NewEncoder(w).Encode(resource)
	}
}
