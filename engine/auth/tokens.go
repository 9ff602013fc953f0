package auth

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// An API token starts with the product's name, so that secret scanners can find a leaked one.
const tokenFormat = "tortuga_%d_%s"

// NewToken makes an admin's token, and the hash to store of it.
func NewToken(admin model.ID) (token, hash string) {
	token = fmt.Sprintf(tokenFormat, admin, rand.Text())
	return token, api.Hash([]byte(token))
}

// Proof is what an admin showed. It lasts as long as that password or token does.
type Proof struct {
	Admin model.ID
	// Token is the name of the one that was used, if one was.
	Token string
	// hash is of the password or token. The root's owner showed neither.
	hash string
}

// Holds reports whether the proof is still good.
func (p Proof) Holds(state *store.State) bool {
	admin := state.Admins.Get(p.Admin)
	return p.hash == "" || admin != nil && (p.hash == admin.PasswordHash || liveToken(admin, p.hash) != nil)
}

func liveToken(admin *model.Admin, hash string) *model.Token {
	i := slices.IndexFunc(admin.Tokens, func(t model.Token) bool {
		return t.Hash == hash && (t.Expires.IsZero() || time.Now().Before(t.Expires))
	})
	if i < 0 {
		return nil
	}
	return &admin.Tokens[i]
}

// ByToken needs no slowing down, because a token cannot be guessed.
func ByToken(state *store.State, text string) (Proof, error) {
	var id model.ID
	_, _ = fmt.Sscanf(text, tokenFormat, &id, new(string))
	if admin := state.Admins.Get(id); admin != nil {
		if token := liveToken(admin, api.Hash([]byte(text))); token != nil {
			return Proof{Admin: id, Token: token.Name, hash: token.Hash}, nil
		}
	}
	return Proof{}, model.Errorf(model.NotAuthorised, "The token is unknown, revoked or expired; make another with add-api-token")
}
