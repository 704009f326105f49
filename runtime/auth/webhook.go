package auth

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Webhook demands the signature that s.Provider makes.
func Webhook(s settings.WebhookAuth) Option {
	within := tolerance(s.WithDefaults().Tolerance)
	provider := scheme{name: s.Provider, hash: sha256.New}
	switch s.Provider {
	case "github", "meta":
		provider = ofBody(s.Provider, "X-Hub-Signature-256", hex.DecodeString, func(text string) string { return strings.TrimPrefix(text, "sha256=") })
	case "shopify":
		provider = ofBody(s.Provider, "X-Shopify-Hmac-Sha256", base64.StdEncoding.DecodeString, strings.TrimSpace)
	case "stripe":
		provider.read = within.stripe
	case "slack":
		provider.read = within.slack
	case "zoom":
		provider.read = within.zoom
	case "standard":
		provider.read, provider.key = within.standard, StandardKey
	case "twilio":
		provider.read, provider.hash = twilio(s.URL).read, sha1.New
	default:
		panic("signature: unknown provider " + s.Provider)
	}
	return provider.option(s.Secret, s.PreviousSecret)
}

// A tolerance is how far from now a signed time may be, either way.
type tolerance time.Duration

// check passes on the outcome of [claimOf] if stamp, in Unix seconds, is near enough.
func (t tolerance) check(stamp string, err error) error {
	if err != nil {
		return err
	}
	seconds, err := strconv.ParseUint(stamp, 10, 40)
	if err != nil {
		return errors.New("the timestamp is missing or malformed")
	}
	if off := time.Since(time.Unix(int64(seconds), 0)).Abs(); off > time.Duration(t) {
		return fmt.Errorf("the timestamp is %v from now, past the tolerance of %v", off.Truncate(time.Second), time.Duration(t))
	}
	return nil
}

func (t tolerance) stripe(r Request) (claim, error) {
	const header = "Stripe-Signature"
	var stamp string
	var signatures []string
	for item := range strings.SplitSeq(r.Header.Get(header), ",") {
		switch name, text, _ := strings.Cut(strings.TrimSpace(item), "="); name {
		case "t":
			stamp = text
		case "v1":
			signatures = append(signatures, text)
		}
	}
	c, err := claimOf(header, stamp+".", hex.DecodeString, signatures...)
	return c, t.check(stamp, err)
}

func (t tolerance) slack(r Request) (claim, error) {
	return t.v0(r, "X-Slack-Signature", "X-Slack-Request-Timestamp")
}

func (t tolerance) zoom(r Request) (claim, error) {
	return t.v0(r, "X-Zm-Signature", "X-Zm-Request-Timestamp")
}

// v0 reads the scheme that Slack and Zoom share.
func (t tolerance) v0(r Request, header, stampHeader string) (claim, error) {
	stamp := r.Header.Get(stampHeader)
	c, err := claimOf(header, "v0:"+stamp+":", hex.DecodeString, strings.TrimPrefix(r.Header.Get(header), "v0="))
	return c, t.check(stamp, err)
}

func (t tolerance) standard(r Request) (claim, error) {
	prefix := "Webhook-"
	if r.Header.Get("Webhook-Signature") == "" && r.Header.Get("Svix-Signature") != "" {
		prefix = "Svix-"
	}
	header, id, stamp := prefix+"Signature", r.Header.Get(prefix+"Id"), r.Header.Get(prefix+"Timestamp")
	if id == "" {
		return claim{}, fmt.Errorf("the header %sId is missing", prefix)
	}
	var signatures []string
	for item := range strings.FieldsSeq(r.Header.Get(header)) {
		if text, ok := strings.CutPrefix(item, "v1,"); ok {
			signatures = append(signatures, text)
		}
	}
	c, err := claimOf(header, id+"."+stamp+".", base64.StdEncoding.DecodeString, signatures...)
	return c, t.check(stamp, err)
}

// StandardKey decodes a secret of Standard Webhooks.
func StandardKey(secret string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
	if err != nil || len(key) == 0 {
		return nil, errors.New("a secret must be base64, with or without whsec_ before it")
	}
	return key, nil
}
