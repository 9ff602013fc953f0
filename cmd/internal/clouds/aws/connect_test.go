//go:build lab

package aws

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func (r rig) account() string { return r.Call(protocol.List, protocol.Input{}).Account }

func TestCredentials(t *testing.T) {
	r := newRig(t)
	r.with(protocol.Settings{"awsaccesskey": "other"}).fails(protocol.List, protocol.Input{}, model.BadCredentials, "InvalidClientTokenId")
	keyless := r.with(protocol.Settings{"awsaccesskey": "", "awssecretkey": ""})
	keyless.fails(protocol.Create, r.one(), model.BadCredentials, "awsaccesskey")
	keyless.Env = append(keyless.Env, "AWS_ACCESS_KEY_ID="+accessKey, "AWS_SECRET_ACCESS_KEY=rotated")
	if keyless.account() != r.account() {
		t.Errorf("with another secret, the account %s becomes %s", r.account(), keyless.account())
	}
}

func TestEndpoints(t *testing.T) {
	r, other := newRig(t), Start(t, &conformance.Tap{}, OwnPages)
	own := r.ec2.account.id + "/us-east-1@" + strings.TrimPrefix(r.Settings["endpoint"], "http://")
	fromEnvironment := r.with(protocol.Settings{"endpoint": ""})
	if fromEnvironment.Launch(r.Order(1)); fromEnvironment.account() != own {
		t.Errorf("by AWS_ENDPOINT_URL, the account is %s, want %s", fromEnvironment.account(), own)
	}
	if r.Env = other.Env; r.account() != own || len(other.Calls()) > 0 {
		t.Errorf("the environment overrides the setting: the account is %s", r.account())
	}
	harness.Contains(t, r.with(protocol.Settings{"region": "eu-west-1"}).account(), "/eu-west-1@")
	harness.Contains(t, r.with(protocol.Settings{"sts_endpoint": other.Settings["endpoint"]}).account(), other.account.id)

	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	r.with(protocol.Settings{"endpoint": strings.TrimPrefix(untrusted.URL, "https://")}).fails(protocol.List, protocol.Input{}, model.Unclear, "certificate")
}

func TestProxy(t *testing.T) {
	r := newRig(t)
	endpoint, err := url.Parse(r.Settings["endpoint"])
	harness.Must(t, err)
	var passed atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:p@ss/word")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		passed.Add(1)
		httputil.NewSingleHostReverseProxy(endpoint).ServeHTTP(w, request)
	}))
	defer proxy.Close()
	host, port, _ := strings.Cut(proxy.Listener.Addr().String(), ":")
	r = r.with(protocol.Settings{"proxy_host": host, "proxy_port": port, "proxy_user": "me", "proxy_pass": "p@ss/word"})
	if r.List(); passed.Load() != 4 {
		t.Errorf("the proxy saw %d of %v", passed.Load(), r.ec2.Calls())
	}
	r.with(protocol.Settings{"proxy_pass": "wrong"}).fails(protocol.List, protocol.Input{}, model.Unclear, "407")
}
