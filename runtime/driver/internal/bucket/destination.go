package bucket

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"net/url"
	"slices"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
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
	// MetadataBytes is the room for the names and values of metadata, and IsText says which values the store takes.
	MetadataBytes int
	IsText        func(string) bool
	// Open makes the client. It contacts nothing.
	Open func(h *driver.Host) (Writer, error)
}

// Destination returns one that writes an object for each message, or for those of a batch that belong together.
func Destination(out Output) driver.Destination { return &destination{out: out} }

type destination struct {
	out     Output
	host    *driver.Host
	carrier *mapping.Carrier
	client  Writer
}

func (d *destination) Open(h *driver.Host) (err error) {
	d.host, d.carrier = h, mapping.NewCarrier(h, &d.out.Keys.Payload, mapping.Protocol{})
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
	if u.Name == "" {
		u.Name = d.name(m, ".json")
	}
	return d.write(ctx, u)
}

// write gives the same bytes for the same upload, so that a store can tell a repeat.
// It sets no Content-Encoding, for which some clients would inflate a download and keep its name.
func (d *destination) write(ctx context.Context, u *Upload) (*driver.Reply, error) {
	if d.out.Keys.Compression == "gzip" {
		var packed bytes.Buffer
		w := compressors.Get().(*gzip.Writer)
		w.Reset(&packed)
		_, _ = w.Write(u.Body) // a buffer cannot fail
		_ = w.Close()
		compressors.Put(w)
		u.Body, u.Type = packed.Bytes(), cmp.Or(d.out.Keys.ContentType, "application/gzip")
	}
	return d.client.Write(ctx, u)
}

var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	for _, members := range d.objectsOf(msgs) {
		together := make([]*message.Message, len(members))
		results := make([]error, len(members))
		for i, place := range members {
			together[i] = msgs[place]
		}
		d.writeLines(ctx, together, results)
		for i, place := range members {
			errs[place] = results[i]
		}
	}
}

// objectsOf returns the places in msgs of the messages of each object. Messages
// share one if the key gives them one name, apart from their ids and times.
func (d *destination) objectsOf(msgs []*message.Message) (objects [][]int) {
	byName := map[string]int{}
	for place, m := range msgs {
		name := ""
		if key := d.out.Keys.Key; key.Func != nil {
			var err error
			if name, err = mapping.Name("key", key, withIdentityOf(msgs[0], m)); err != nil {
				objects = append(objects, []int{place}) // it fails alone
				continue
			}
		}
		object, ok := byName[name]
		if !ok {
			object, objects = len(objects), append(objects, nil)
			byName[name] = object
		}
		objects[object] = append(objects[object], place)
	}
	return objects
}

// withIdentityOf returns m with the id, the idempotency key and the time of other.
func withIdentityOf(other, m *message.Message) *message.Message {
	key := m.IdempotencyKey()
	m = m.Copy()
	m.SetID(other.ID())
	m.ReceivedAt, m.Header = other.ReceivedAt, slices.Clone(m.Header)
	for i, f := range m.Header {
		if f.Value == key {
			m.Header[i].Value = other.IdempotencyKey()
		}
	}
	return m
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
		lines, ids = longer, append(append(ids, m.IdempotencyKey()...), '\n')
	}
	if u == nil {
		return nil
	}
	// A message that comes again may lead other company, and must not replace its first batch.
	u.Name = cmp.Or(u.Name, d.name(first, "-"+mapping.ShortHash(ids)+".ndjson"))
	u.Body, u.Type = lines, cmp.Or(d.out.Keys.ContentType, driver.TypeNDJSON)
	u.Metadata = slices.DeleteFunc(u.Metadata, func(f message.Field) bool { return !d.carrier.Sets(f.Name) })
	reply, err := d.write(ctx, u)
	for i := range errs {
		errs[i] = cmp.Or(errs[i], err)
	}
	return reply
}

// upload renders the templates. The name is empty if the spec has no key.
func (d *destination) upload(m *message.Message) (*Upload, error) {
	keys := &d.out.Keys
	body, header, err := d.carrier.Outgoing(m)
	if err != nil {
		return nil, err
	}
	u := &Upload{Body: body, Type: cmp.Or(keys.ContentType, header.Get("Content-Type")), Metadata: d.metadata(m, header.Without("Content-Type"))}
	if keys.Key.IsSet() {
		if u.Name, err = mapping.Name("key", keys.Key, m); err != nil {
			return nil, err
		}
	}
	return u, nil
}

// metadata keeps what fits, and can come back as the headers of a download.
func (d *destination) metadata(m *message.Message, header message.Header) message.Header {
	for i := range header {
		header[i].Wire = nil // a download has no case
	}
	header = mapping.Fold(header)
	d.carrier.Rank(m, header)
	room := d.out.MetadataBytes
	return d.carrier.Keep(m, header, func(f message.Field) bool {
		size := len(f.Name) + len(f.Value)
		fits := size <= room && message.ValidName(f.Name) && d.out.IsText(f.Value)
		if fits {
			room -= size
		}
		return fits
	})
}

// name returns a default name. A sender may choose the id, but no folder with it.
func (d *destination) name(m *message.Message, ending string) string {
	if d.out.Keys.Compression == "gzip" {
		ending += ".gz"
	}
	return d.host.RelayName + m.ReceivedAt.UTC().Format("/2006/01/02/") + url.PathEscape(m.IdempotencyKey()) + ending
}

// appendLine compacts JSON even if it has only one line.
func appendLine(dst []byte, body string) ([]byte, error) {
	text, isJSON := driver.BodyJSON(body)
	if isJSON {
		return append(value.AppendCompact(dst, text), '\n'), nil
	}
	return driver.AppendLine(dst, text)
}
