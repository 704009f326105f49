package outbound

import (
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
type signer func(r *httpclient.Request, now string)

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
				sign(r, strconv.FormatInt(time.Now().Unix(), 10))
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
	key := auth.NewMACKey(algo, []byte(s.Secret))
	header, timestampHeader := message.CanonicalName(s.Header), message.CanonicalName(s.TimestampHeader)
	return func(r *httpclient.Request, now string) {
		lead := ""
		if timestampHeader != "" {
			lead = now + "."
			r.Set(timestampHeader, now)
		}
		sum := key.Sum(nil, lead, r.Body)
		text := append(make([]byte, 0, len(s.Prefix)+2*len(sum)), s.Prefix...)
		r.Set(header, value.View(encode(text, sum)))
	}, nil
}

// standard follows Standard Webhooks. The id is the idempotency key, which a retry keeps.
func standard(s settings.Sign) (signer, error) {
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(s.Secret), "whsec_"), "="))
	if err != nil || len(raw) == 0 {
		return nil, errors.New("the scheme standard needs a secret in base64, which may follow whsec_")
	}
	key := auth.NewMACKey(sha256.New, raw)
	return func(r *httpclient.Request, now string) {
		id := r.Message.IdempotencyKey()
		if !driver.ValidValue(id) {
			id = driver.Printable(id)
		}
		r.Set("Webhook-Id", id)
		r.Set("Webhook-Timestamp", now)
		r.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(key.Sum(nil, id+"."+now+".", r.Body)))
	}, nil
}
