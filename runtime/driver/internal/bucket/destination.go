package bucket

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/ndjson"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Output describes a destination.
type Output struct {
	Keys settings.BucketOutput
	// All is the vendor's keys, for [driver.Keyed].
	All settings.Driver
	// Batched says that it has the key batch, so that a message alone is a batch of one.
	Batched bool
	// Open makes the client. It contacts nothing.
	Open func(h *driver.Host) (Writer, error)
}

// Destination returns one that writes an object for each message or batch.
func Destination(out Output) driver.Destination { return &destination{out: out} }

type destination struct {
	out    Output
	host   *driver.Host
	client Writer
}

func (d *destination) Open(h *driver.Host) (err error) {
	d.host = h
	d.client, err = d.out.Open(h)
	return err
}

func (d *destination) Keys() settings.Driver { return d.out.All }

func (d *destination) Check(ctx context.Context, _ string) error { return d.client.Check(ctx) }

func (d *destination) Close() error {
	d.client.CloseIdle()
	return nil
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	if d.out.Batched {
		errs := make([]error, 1)
		reply := d.writeLines(ctx, []*message.Message{m}, errs)
		return reply, errs[0]
	}
	u, err := d.upload(m)
	if err != nil {
		return nil, err
	}
	if u.Name == "" && d.host.DeadLetters { // one message can have several
		u.Name = d.name(m, "-"+ShortHash(u.Body)+".json")
	} else if u.Name == "" {
		u.Name = d.name(m, ".json")
	}
	return d.client.Write(ctx, u)
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	d.writeLines(ctx, msgs, errs)
}

// writeLines writes one object with a line for each message that can be one.
func (d *destination) writeLines(ctx context.Context, msgs []*message.Message, errs []error) *driver.Reply {
	var (
		u          *Upload
		first      *message.Message
		lines, ids []byte
	)
	for i, m := range msgs {
		body, err := d.out.Keys.Body.Body(m)
		if err != nil {
			errs[i] = driver.TemplateError("body", err)
			continue
		}
		longer, err := appendLine(lines, value.View(body))
		if err != nil {
			errs[i] = err
			continue
		}
		if u == nil {
			if u, errs[i] = d.upload(m); errs[i] != nil {
				continue
			}
			first = m
		}
		lines, ids = longer, append(append(ids, m.ID()...), '\n')
	}
	if u == nil {
		return nil
	}
	if d.host.DeadLetters {
		ids = lines
	}
	// A message that comes again may lead other company, and must not replace its first batch.
	u.Name = cmp.Or(u.Name, d.name(first, "-"+ShortHash(ids)+".ndjson"))
	u.Body, u.Type = lines, cmp.Or(d.out.Keys.ContentType, ndjson.Type)
	u.Metadata = slices.DeleteFunc(u.Metadata, func(f message.Field) bool {
		return !slices.ContainsFunc(d.out.Keys.Headers, func(h settings.Entry[settings.Template]) bool { return strings.EqualFold(h.Name, f.Name) })
	})
	reply, err := d.client.Write(ctx, u)
	for i := range errs {
		errs[i] = cmp.Or(errs[i], err)
	}
	return reply
}

// upload renders the templates. The name is empty if the spec has no key.
func (d *destination) upload(m *message.Message) (*Upload, error) {
	keys := &d.out.Keys
	body, header, err := mapping.Outgoing(m, &keys.Payload)
	if err != nil {
		return nil, err
	}
	u := &Upload{Body: body, Type: cmp.Or(keys.ContentType, header.Get("Content-Type")), Metadata: header.Without("Content-Type")}
	if keys.Key.IsSet() {
		if u.Name, err = mapping.Name("key", keys.Key, m); err != nil {
			return nil, err
		}
	}
	return u, nil
}

// name returns a default name. A sender may choose the id, but no folder with it.
func (d *destination) name(m *message.Message, ending string) string {
	return d.host.RelayName + m.ReceivedAt.UTC().Format("/2006/01/02/") + url.PathEscape(m.ID()) + ending
}

// ShortHash returns 12 hex digits of the SHA-256 of data.
func ShortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// appendLine compacts JSON even if it has only one line.
func appendLine(dst []byte, body string) ([]byte, error) {
	text, isJSON := ndjson.JSON(body)
	if isJSON {
		return append(value.AppendCompact(dst, text), '\n'), nil
	}
	return ndjson.AppendLine(dst, text)
}
