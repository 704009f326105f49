package settings

import "time"

// HTTP is a destination that is sent one request for each message.
type HTTP struct {
	// The URL of each request. If it depends on the message, egress limits where it may lead.
	URL Template `key:"url,required" is:"url http https"`
	// The method of each request.
	Method string `key:"method" is:"token" default:"POST"`
	// Headers to set, on top of the message's own.
	Headers Map[Template] `key:"headers" is:"header"`
	// What to send in place of the message's body.
	Body Template `key:"body" is:"body"`
	// The authorities to trust, and a certificate to present.
	TLS *TLS `key:"tls,wired"`
	// Sends a bearer token from the client credentials grant.
	OAuth2 *OAuth2 `key:"oauth2,wired"`
	// Signs each request.
	Sign *Sign `key:"sign,wired"`
	// How the body is compressed.
	Compression string `key:"compression,fixed,wired" enum:"none gzip" default:"none"`
}

// HTTPPoll is a source that fetches a URL at intervals.
type HTTPPoll struct {
	// What to fetch.
	URL string `key:"url,required" is:"url http https"`
	// The method of each request.
	Method string `key:"method" is:"token" default:"GET"`
	// Headers to send.
	Headers Map[string] `key:"headers" is:"header"`
	// A body to send.
	Body string `key:"body"`
	// The time from the start of one poll to that of the next.
	Interval time.Duration `key:"interval" default:"30s"`
	// The time allowed for one attempt.
	Timeout time.Duration `key:"timeout" default:"10s"`
	// How a failed request is repeated within a poll.
	Retry Retry `key:"retry" default:"attempts=3 backoff=1s"`
	// Makes several messages of an answer: lines, csv, or a jq program such as .items[].
	Split JQ `key:"split,wired"`
	// How split: csv reads an answer.
	CSV CSV `key:"csv,wired"`
	// The authorities to trust, and a certificate to present.
	TLS *TLS `key:"tls,wired"`
	// Sends a bearer token from the client credentials grant.
	OAuth2 *OAuth2 `key:"oauth2,wired"`
}

// OAuth2 fetches access tokens with the client credentials grant.
type OAuth2 struct {
	// Where tokens come from.
	TokenURL string `key:"token_url,required" is:"url http https"`
	// The client's id.
	ClientID string `key:"client_id,required"`
	// The client's secret.
	ClientSecret string `key:"client_secret,required"`
	// The scopes to ask for.
	Scopes []string `key:"scopes"`
	// The audience to ask for, if the server wants one.
	Audience string `key:"audience"`
	// Further fields of the token request.
	Params Map[string] `key:"params"`
	// Whether the id and secret go in HTTP Basic authentication or in the form.
	ClientAuth string `key:"client_auth" enum:"basic body" default:"basic"`
}

// Sign adds an HMAC of the bytes sent to each request.
type Sign struct {
	// The signing key, which the receiver also has. If the destination has per.table, it can come from the
	// customer's row, as in {{.row.secret}}.
	Secret Template `key:"secret,required"`
	// With the scheme standard, a key that is being replaced. Requests carry a signature for each.
	PreviousSecret Template `key:"previous_secret"`
	// With standard, requests follow Standard Webhooks and the keys below do not apply.
	Scheme string `key:"scheme" enum:"hmac standard" default:"hmac"`
	// The header for the signature.
	Header string `key:"header" is:"token" default:"X-Signature-256"`
	// The hash function.
	Algo string `key:"algo" enum:"sha256 sha512" default:"sha256"`
	// Text that goes before the digest, such as sha256=.
	Prefix string `key:"prefix"`
	// How the digest is written.
	Encoding string `key:"encoding" enum:"hex base64" default:"hex"`
	// A header for the Unix time of sending. That time and a dot are then signed before the body.
	TimestampHeader string `key:"timestamp_header" is:"token"`
}

// Egress limits where a URL that depends on the message may lead.
type Egress struct {
	// The hosts that a URL that depends on the message may reach, as names, *.suffix patterns, addresses or CIDR
	// ranges. Default: every public host.
	Allow []string `key:"allow" is:"credential"`
	// Also permit private, loopback and link-local addresses, even if allow has no range for them.
	AllowPrivate bool `key:"allow_private"`
}

func (HTTP) driver()     {}
func (HTTPPoll) driver() {}
