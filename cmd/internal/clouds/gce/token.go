package gce

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/api/compute/v1"

	"cluster/tortuga/cmd/internal/harness"
)

const (
	accountEmail = "tortuga@" + projectID + ".iam.gserviceaccount.com"
	accessToken  = "made-up-access-token"
)

// accountKey serves every project, since a key is slow to make.
var accountKey = sync.OnceValue(newKey)

func newKey() *rsa.PrivateKey {
	key, _ := rsa.GenerateKey(rand.Reader, 2048) // fails only for a size that is too small
	return key
}

func writeKeyFile(t *testing.T, key *rsa.PrivateKey, tokenURL string) string {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	harness.Must(t, err)
	text, _ := json.Marshal(map[string]string{"type": "service_account", "project_id": projectID, "client_email": accountEmail,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), "token_uri": tokenURL})
	file := filepath.Join(t.TempDir(), "key.json")
	harness.Must(t, os.WriteFile(file, text, 0o600))
	return file
}

// serveToken trades a JWT that the service account signed for an access token.
func serveToken(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer" || !isGenuine(r.FormValue("assertion")) {
		writeJSON(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
		return
	}
	writeJSON(w, http.StatusOK, map[string]any{"access_token": accessToken, "token_type": "Bearer", "expires_in": 3599})
}

func isGenuine(jwt string) bool {
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return false
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	var claims struct{ Iss, Scope string }
	return json.Unmarshal(payload, &claims) == nil && claims.Iss == accountEmail && claims.Scope == compute.ComputeScope &&
		rsa.VerifyPKCS1v15(&accountKey().PublicKey, crypto.SHA256, digest[:], signature) == nil
}
