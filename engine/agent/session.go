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
	"net"
	"net/http"
	"os"
	"path/filepath"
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
	saved.Engine, saved.CAHash, saved.Token = given.Engine, given.CAHash, given.Token
	if saved.Key == nil {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return saved, err
		}
		if saved.Key, err = x509.MarshalECPrivateKey(key); err != nil {
			return saved, err
		}
	}
	if saved.Certificate == nil {
		err = saved.save(dir)
	}
	return saved, err
}

// session is a connection to the engine.
type session struct{ client *api.Client }

// openSession enrols if it has to.
func openSession(ctx context.Context, dir, join string) (*session, error) {
	saved, err := loadCredentials(dir, join)
	if err != nil {
		return nil, err
	}
	key, err := x509.ParseECPrivateKey(saved.Key)
	if err != nil {
		return nil, fmt.Errorf("the credentials in %s are damaged: %w", dir, err)
	}
	if saved.Token != "" {
		request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
		if err != nil {
			return nil, err
		}
		anonymous := connect(saved.Engine, saved.CAHash)
		issued, err := call(ctx, anonymous, api.Enrol, api.Enrolment{Token: saved.Token, CSR: request})
		anonymous.close()
		if err != nil {
			return nil, err
		}
		saved.Token, saved.Certificate = "", issued.DER
		if err := saved.save(dir); err != nil {
			return nil, err
		}
	}
	return connect(saved.Engine, saved.CAHash, tls.Certificate{Certificate: [][]byte{saved.Certificate}, PrivateKey: key}), nil
}

func connect(engine, caHash string, own ...tls.Certificate) *session {
	config := &tls.Config{ServerName: api.EngineName,
		Certificates: own,
		MinVersion:   tls.VersionTLS13,
		// The usual check is replaced, not dropped: it would trust the node's clock.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return verifyEngine(state.PeerCertificates, caHash) },
	}
	transport := &http.Transport{TLSClientConfig: config, TLSHandshakeTimeout: time.Minute, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext}
	return &session{&api.Client{Base: "https://" + engine, HTTP: &http.Client{Transport: transport}}}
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
