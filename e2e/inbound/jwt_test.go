package inbound

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

type issuer struct {
	t   *testing.T
	id  string
	key *ecdsa.PrivateKey
}

func newIssuer(t *testing.T, id string) issuer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	return issuer{t, id, key}
}

// keys publishes the issuer's key, beside one of a kind that nobody knows.
func (i issuer) keys() rig.Reply {
	point, err := i.key.PublicKey.Bytes()
	testkit.Must(i.t, err)
	encode := base64.RawURLEncoding.EncodeToString
	return rig.Reply{Body: fmt.Sprintf(`{"keys":[{"kty":"new"},{"kty":"EC","crv":"P-256","kid":%q,"x":%q,"y":%q}]}`, i.id, encode(point[1:33]), encode(point[33:]))}
}

func (i issuer) token(changes jwt.MapClaims) string {
	return i.sign(jwt.SigningMethodES256, i.key, changes)
}

func (i issuer) sign(method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": "login", "aud": []string{"other", "door"}, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = i.id
	text, err := token.SignedString(key)
	testkit.Must(i.t, err)
	return text
}

func (d *door) present(token string) rig.Answer {
	return d.post("/jwt", "x", "Authorization", "Bearer "+token)
}

func TestJWTClaimsAndKeys(t *testing.T) {
	t.Parallel()
	d, o := prepare(t)
	first, next := newIssuer(t, "1"), newIssuer(t, "2")
	d.jwks.Script(first.keys())
	d.start(o)
	now := time.Now().Unix()
	answered(t, d.present(first.token(jwt.MapClaims{"exp": now - 1})), 200, "delivered")
	answered(t, d.present(first.token(nil)), 200, "delivered")
	for name, token := range map[string]string{
		"expired":        first.token(jwt.MapClaims{"exp": now - 31}),
		"never expires":  first.token(jwt.MapClaims{"exp": nil}),
		"not valid yet":  first.token(jwt.MapClaims{"nbf": now + 600}),
		"other issuer":   first.token(jwt.MapClaims{"iss": "other"}),
		"other audience": first.token(jwt.MapClaims{"aud": "other"}),
		"no audience":    first.token(jwt.MapClaims{"aud": nil}),
		"other key":      newIssuer(t, "1").token(nil),
		"unsigned":       first.sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil),
		"no token":       "a.b.c",
	} {
		equal(t, name, d.present(token).Code, 401)
	}
	equal(t, "fetches", len(d.jwks.Requests()), 1)

	d.jwks.Script(next.keys())
	var callers []func() rig.Answer
	for range 8 {
		callers = append(callers, rig.PostLater(t, d.url+"/jwt", "x", "Authorization", "Bearer "+next.token(nil)))
	}
	for _, answer := range callers {
		answered(t, answer(), 200, "delivered")
	}
	answered(t, d.present(first.token(nil)), 401, "unauthorized")
	equal(t, "fetches", len(d.jwks.Requests()), 2)
}

func TestIssuerThatIsDownAtStartIsReachedLater(t *testing.T) {
	t.Parallel()
	d, o := prepare(t)
	d.jwks.Script(rig.Reply{Code: 500})
	d.start(o).AwaitLog("cannot fetch the keys")
	login := newIssuer(t, "1")
	d.jwks.Script(login.keys())
	answered(t, d.present(login.token(nil)), 200, "delivered")
}

func TestIssuerOutageKeepsKnownKeysAndBlamesNoCaller(t *testing.T) {
	t.Parallel()
	d, o := prepare(t)
	login := newIssuer(t, "1")
	d.jwks.Script(login.keys(), rig.Reply{Code: 500})
	answered(t, d.start(o).present(login.token(nil)), 200, "delivered")
	answered(t, d.present(newIssuer(t, "2").token(nil)), 503, "busy")
	d.reload("ok", 1, nil)
	answered(t, d.present(login.token(nil)), 200, "delivered")
}
