package agent

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

const credentialsFile = "credentials.json"

// credentials are saved before enrolling and again after, so an agent that
// dies in between asks again with the key that the token is bound to.
type credentials struct {
	Engine      string `json:"engine"`
	CAHash      string `json:"caHash"`
	Token       string `json:"token,omitempty"`
	Key         []byte `json:"key"`
	Certificate []byte `json:"certificate,omitempty"`
	Proxy       string `json:"proxy,omitempty"`
}

func (c credentials) save(dir string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, credentialsFile), data, 0o600, renameio.WithTempDir(dir))
}

func loadCredentials(dir, join string) (saved credentials, err error) {
	data, err := os.ReadFile(filepath.Join(dir, credentialsFile))
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	switch {
	case join == "" && errors.Is(err, fs.ErrNotExist):
		return saved, fmt.Errorf("%s holds no credentials; give --join TOKEN", dir)
	case join == "" || err != nil && !errors.Is(err, fs.ErrNotExist):
		return saved, err
	}
	given, err := api.ParseJoin(join)
	if err != nil {
		return saved, err
	}
	// The key stays, so that repeating a command with its spent token still works.
	saved.Engine, saved.CAHash, saved.Token, saved.Proxy = given.Engine, given.CAHash, given.Token, given.Proxy
	if saved.Key == nil {
		if saved.Key, err = newKey(); err != nil {
			return saved, err
		}
	}
	if saved.Certificate == nil {
		err = saved.save(dir)
	}
	return saved, err
}

func newKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return x509.MarshalECPrivateKey(key)
}

// session is the way to the engine. A new connection uses the credentials as they are then.
type session struct {
	client      *api.Client
	dir         string
	credentials atomic.Pointer[credentials]
	// bypass flips at each failure to connect, so that a wrong proxy cannot cut a node off for good.
	bypass  atomic.Bool
	outside outside
}

// openSession enrols if it has to.
func openSession(ctx context.Context, dir, join string) (*session, error) {
	saved, err := loadCredentials(dir, join)
	if err != nil {
		return nil, err
	} else if _, err := x509.ParseECPrivateKey(saved.Key); err != nil {
		return nil, fmt.Errorf("the credentials in %s are damaged: %w", dir, err)
	}
	if saved.Token != "" {
		anonymous := connect(credentials{Engine: saved.Engine, CAHash: saved.CAHash, Proxy: saved.Proxy})
		defer anonymous.close()
		if saved.Certificate, err = anonymous.certify(ctx, api.Enrol, saved); err != nil {
			return nil, err
		}
		saved.Token = ""
		if err := saved.save(dir); err != nil {
			return nil, err
		}
	}
	s := connect(saved)
	s.dir = dir
	return s, nil
}

// certify asks for a certificate of a key.
func (s *session) certify(ctx context.Context, route api.Route[api.Enrolment, api.Certificate], c credentials) ([]byte, error) {
	key, err := x509.ParseECPrivateKey(c.Key)
	if err != nil {
		return nil, err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	if err != nil {
		return nil, err
	}
	issued, err := call(ctx, s, route, api.Enrolment{Token: c.Token, CSR: request})
	return issued.DER, err
}

func connect(c credentials) *session {
	s := &session{}
	s.credentials.Store(&c)
	config := &tls.Config{ServerName: api.EngineName, MinVersion: tls.VersionTLS13, GetClientCertificate: s.certificate,
		// The usual check is replaced, not dropped: it would trust the node's clock.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return verifyEngine(state.PeerCertificates, c.CAHash) },
	}
	transport := &http.Transport{TLSClientConfig: config, TLSHandshakeTimeout: time.Minute, ResponseHeaderTimeout: 5 * time.Minute, Proxy: s.proxy,
		DialContext: s.outside.dial}
	s.client = &api.Client{Base: "https://" + c.Engine, HTTP: &http.Client{Transport: eitherWay{transport, s}}}
	return s
}

func (s *session) certificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	c := s.credentials.Load()
	if c.Certificate == nil {
		return &tls.Certificate{}, nil
	}
	key, err := x509.ParseECPrivateKey(c.Key)
	return &tls.Certificate{Certificate: [][]byte{c.Certificate}, PrivateKey: key}, err
}

func (s *session) proxy(*http.Request) (*url.URL, error) {
	if address := s.credentials.Load().Proxy; address != "" && !s.bypass.Load() {
		return url.Parse(address)
	}
	return nil, nil
}

type eitherWay struct {
	*http.Transport
	session *session
}

func (e eitherWay) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := e.Transport.RoundTrip(request)
	if err != nil && request.Context().Err() == nil && e.session.credentials.Load().Proxy != "" {
		e.session.bypass.Store(!e.session.bypass.Load())
	}
	return response, err
}

var errWrongEngine = model.Errorf(model.NotAuthorised, "the server is not the installer that issued this node's token; check the address, or enrol the node again")

func verifyEngine(chain []*x509.Certificate, caHash string) error {
	authority := chain[len(chain)-1]
	trusted := x509.NewCertPool()
	trusted.AddCert(authority)
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: trusted, DNSName: api.EngineName, CurrentTime: chain[0].NotBefore})
	if err != nil || api.Hash(authority.Raw) != caHash {
		return errWrongEngine
	}
	return nil
}

func (s *session) close() { s.client.HTTP.CloseIdleConnections() }

// call keeps trying while the engine cannot be reached, as when nodes come up
// before the installer. It gives up only when it is refused.
func call[In, Out any](ctx context.Context, s *session, route api.Route[In, Out], in In) (Out, error) {
	for attempt := 0; ; attempt++ {
		out, err := route.Call(ctx, s.client, in)
		if _, refused := errors.AsType[*model.Error](err); err == nil || refused || ctx.Err() != nil {
			return out, err
		}
		if attempt%60 == 1 {
			slog.Warn("waiting for the installer", "error", err)
		}
		if err := backOff(ctx, attempt); err != nil {
			return out, err
		}
	}
}

// backOff waits up to five seconds, at random so that a rack does not ask in step.
func backOff(ctx context.Context, attempt int) error {
	longest := min(200*time.Millisecond<<min(attempt, 5), 5*time.Second)
	return sleep(ctx, longest/2+mathrand.N(longest/2))
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
