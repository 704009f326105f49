package outbound

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A signer sets the headers of r for a Unix time.
type signer func(r *httpclient.Request, now string) error

// Sign signs each request anew, over the bytes that are sent.
func Sign(s settings.Sign) httpclient.Option {
	return func(setup *httpclient.Setup) error {
		scheme := plain
		if s.Scheme == "standard" {
			scheme = standard
		}
		sign, err := scheme(s)
		if err != nil {
			return fmt.Errorf("sign: %w", err)
		}
		setup.Layers = append(setup.Layers, func(next httpclient.Sender) httpclient.Sender {
			return func(ctx context.Context, r *httpclient.Request) (*driver.Reply, error) {
				if err := sign(r, strconv.FormatInt(time.Now().Unix(), 10)); err != nil {
					return nil, driver.TemplateError("sign", err)
				}
				return next(ctx, r)
			}
		})
		return nil
	}
}

func plain(s settings.Sign) (signer, error) {
	s = s.WithDefaults()
	if !driver.ValidValue(s.Prefix) {
		return nil, errors.New("prefix holds a character that HTTP does not allow")
	}
	algo, encode := sha256.New, hex.AppendEncode
	if s.Algo == "sha512" {
		algo = sha512.New
	}
	if s.Encoding == "base64" {
		encode = base64.StdEncoding.AppendEncode
	}
	keyFor, err := keysOf(s.Secret, func(text string) (*auth.MACKey, error) {
		if text == "" {
			return nil, errors.New("the secret is empty")
		}
		return auth.NewMACKey(algo, []byte(text)), nil
	})
	header := message.CanonicalName(s.Header)
	timestampHeader := message.CanonicalName(s.TimestampHeader)
	return func(r *httpclient.Request, now string) error {
		key, err := keyFor(r.Message)
		if err != nil {
			return err
		}
		lead := ""
		if timestampHeader != "" {
			lead = now + "."
			r.Set(timestampHeader, now)
		}
		sum := key.Sum(nil, lead, r.Body)
		text := append(make([]byte, 0, len(s.Prefix)+2*len(sum)), s.Prefix...)
		r.Set(header, value.View(encode(text, sum)))
		return nil
	}, err
}

// keysOf returns what gives the key for a message. A secret that is the same for all is read at once.
func keysOf(secret settings.Template, read func(string) (*auth.MACKey, error)) (func(*message.Message) (*auth.MACKey, error), error) {
	if secret.Func == nil {
		key, err := read(secret.Text)
		return func(*message.Message) (*auth.MACKey, error) { return key, nil }, err
	}
	return func(m *message.Message) (*auth.MACKey, error) {
		text, err := secret.Render(m)
		if err != nil {
			return nil, errors.New("the row has no secret") // err may quote the row
		}
		return read(text)
	}, nil
}

func standardKey(secret string) (*auth.MACKey, error) {
	raw, err := auth.StandardKey(strings.TrimSpace(secret))
	if err != nil {
		return nil, errors.New("the scheme standard needs a secret in base64, which may follow whsec_")
	}
	return auth.NewMACKey(sha256.New, raw), nil
}

// standard follows Standard Webhooks. The id is the idempotency key, which a retry keeps.
func standard(s settings.Sign) (signer, error) {
	current, err := keysOf(s.Secret, standardKey)
	previous, previousErr := keysOf(s.PreviousSecret, func(text string) (*auth.MACKey, error) {
		if text == "" {
			return nil, nil //nolint:nilnil // no key is being replaced
		}
		return standardKey(text)
	})
	return func(r *httpclient.Request, now string) error {
		key, err := current(r.Message)
		old, oldErr := previous(r.Message)
		if err = cmp.Or(err, oldErr); err != nil {
			return err
		}
		id := r.Message.IdempotencyKey()
		if !driver.ValidValue(id) {
			id = driver.Printable(id)
		}
		lead := id + "." + now + "."
		signatures := "v1," + base64.StdEncoding.EncodeToString(key.Sum(nil, lead, r.Body))
		if old != nil {
			signatures += " v1," + base64.StdEncoding.EncodeToString(old.Sum(nil, lead, r.Body))
		}
		r.Set("Webhook-Id", id)
		r.Set("Webhook-Timestamp", now)
		r.Set("Webhook-Signature", signatures)
		return nil
	}, cmp.Or(err, previousErr)
}
