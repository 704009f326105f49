package auth

import (
	"crypto/tls"
	"errors"
	"net/url"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// ErrUndecided marks a refusal that is no fault of the caller, who should try again.
var ErrUndecided = errors.New("credentials cannot be checked at the moment")

// A Request is what is known of a caller before its body is read. A protocol
// leaves empty what it lacks.
type Request struct {
	// RemoteAddr is the socket's peer, as host:port.
	RemoteAddr string
	Header     message.Header
	// Host, Target (the path and query) and Query are as they were sent.
	Host, Target, Query string
	// Secure is set if it came over TLS.
	Secure bool
	// Claims is the JSON object of a verified token, or "". [Guard.Strip] sets it.
	Claims string
}

// SetClaims gives m the attribute jwt.claims, unless claims is empty.
func SetClaims(m *message.Message, claims string) {
	if claims != "" {
		object, _ := value.Parse(claims)
		m.SetAttribute("jwt.claims", object)
	}
}

// Bearer returns the token in the Authorization header, or "".
func (r Request) Bearer() string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return ""
}

// A Check refuses a request with an error, which is for the log and never for
// the caller. If it cannot decide without the body, it returns the rest of itself.
type Check func(Request) (BodyCheck, error)

// A BodyCheck is given a body as it was sent, before any decompression.
type BodyCheck func(body []byte) error

// An Option adds to a guard. It must not need a remote system to be up.
type Option func(*host.Host, *Guard) error

// A Guarded listener shows its options, so that `hikyakuc test` can run their checks.
type Guarded interface{ Guards() []Option }

// A Guard does not change once it is open: a reload opens another. The zero Guard
// lets everyone in.
type Guard struct {
	Checks []Check
	// Signatures is how many of Checks, at their end, are of a signature.
	Signatures int
	// Unsigned are the rules that come before the method and the signature are checked, and Signed those that come after.
	Unsigned, Signed Rules
	// Replier is the listener's own code for those rules, which only it can name. It is nil without them.
	Replier any
	// Claims, if set, reads the token of a request that has passed the checks.
	Claims func(Request) string
	// KeyHeader and KeyParameter, if set, name where a credential travels.
	KeyHeader, KeyParameter string
	// SignatureHeader is set if the spec chose where a signature travels.
	SignatureHeader string
	// ChecksOnly says that no port is served. Options then read no certificate, and fetch nothing ahead.
	ChecksOnly bool
	// TLS is nil for a listener in the clear. TLSKeys are what it was made from.
	TLS     *tls.Config
	TLSKeys settings.TLS
}

// Open returns the guard that options describe.
func Open(h *host.Host, options ...Option) (*Guard, error) {
	return new(Guard).open(h, options)
}

// OpenChecks is [Open] for a guard that judges requests and serves no port.
func OpenChecks(h *host.Host, options ...Option) (*Guard, error) {
	return (&Guard{ChecksOnly: true}).open(h, options)
}

func (g *Guard) open(h *host.Host, options []Option) (*Guard, error) {
	for _, add := range options {
		if err := add(h, g); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// Admit runs every check as far as it goes without the body. The request has
// passed only when what is pending has passed too.
func (g *Guard) Admit(r Request) (pending Pending, _ error) {
	for _, check := range g.Checks {
		rest, err := check(r)
		if err != nil {
			return nil, err
		}
		if rest != nil {
			pending = append(pending, rest)
		}
	}
	return pending, nil
}

// AdmitsUnsigned reports whether r passes every check but those of a signature.
func (g *Guard) AdmitsUnsigned(r Request) bool {
	others := Guard{Checks: g.Checks[:len(g.Checks)-g.Signatures]}
	pending, err := others.Admit(r)
	return err == nil && len(pending) == 0
}

// Pending is what remains to be checked of a request.
type Pending []BodyCheck

// Verify finishes the checks.
func (p Pending) Verify(body []byte) error {
	for _, check := range p {
		if err := check(body); err != nil {
			return err
		}
	}
	return nil
}

// Strip is for a request that has passed. It notes its claims, and removes the credentials whose place the spec chose.
func (g *Guard) Strip(r *Request) {
	if g.Claims != nil {
		r.Claims = g.Claims(*r)
	}
	if g.KeyHeader != "" {
		r.Header = r.Header.Without(g.KeyHeader)
	}
	if g.KeyParameter != "" {
		_, r.Query = CutParameter(r.Query, g.KeyParameter)
	}
}

// CutParameter returns the first value of a parameter, and the query without
// any of its values, otherwise as it was.
func CutParameter(query, name string) (value, rest string) {
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		key, text, _ := strings.Cut(pair, "=")
		if key, _ = url.QueryUnescape(key); key != name {
			kept = append(kept, pair)
		} else if value == "" {
			value, _ = url.QueryUnescape(text) // empty if it is malformed
		}
	}
	return value, strings.Join(kept, "&")
}
