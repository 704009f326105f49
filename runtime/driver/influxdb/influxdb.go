// Package influxdb is the destination that writes points in InfluxDB's line protocol.
//
// Every line is sent with a time, so writing it again replaces the point with itself.
package influxdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bulk"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// nanoDigits is how many decimal places of each unit make a nanosecond.
var nanoDigits = map[string]int{"s": 9, "ms": 6, "us": 3, "ns": 0}

// New returns the destination, which is a [driver.Merger]. If point is nil, bodies are lines already.
func New(s settings.InfluxDB, point message.Render, options ...httpclient.Option) driver.Destination {
	unit := "ns"
	if point != nil {
		unit = "s"
	}
	return &destination{settings: s, point: point, options: options, places: nanoDigits[cmp.Or(s.Precision, unit)]}
}

type destination struct {
	*bulk.Sender
	settings settings.InfluxDB
	point    message.Render
	options  []httpclient.Option
	places   int // of nanoDigits
}

// shown adds the lines to the keys, for tests and comparisons.
type shown struct {
	settings.InfluxDB
	Body settings.Template `key:"body"`
}

func (d *destination) Keys() settings.Driver {
	lines := func(dst []byte, m *message.Message) ([]byte, error) { return d.lines(dst, m, 0) }
	return &shown{d.settings, settings.Template{Func: lines}}
}

func (d *destination) Open(h *driver.Host) (err error) {
	s := &d.settings
	api := bulk.API{
		URL: s.URL, Path: "api/v2/write", Query: url.Values{"bucket": {s.Bucket}, "org": {s.Org}, "precision": {"ns"}},
		ContentType: message.TypeText, Username: s.Username, Password: s.Password,
		Append: func(dst []byte, m *message.Message) ([]byte, error) {
			out, err := d.lines(dst, m, defaultTime(m))
			if err != nil {
				return nil, driver.Fail(driver.Permanent, err)
			}
			return out, nil
		},
	}
	switch {
	case s.Database != "":
		api.Path, api.Query = "write", url.Values{"db": {s.Database}, "precision": {"ns"}}
	case s.Bucket == "" || s.Org == "": // the server's 400 would be held against each message
		return errors.New("it needs a database, or a bucket and its org")
	}
	if s.Token != "" {
		api.Authorization = "Token " + s.Token
	}
	d.Sender, err = bulk.Open(h, api, d.options)
	return err
}

// Check writes no points. Some versions answer 400 to that, once they have accepted the token and the bucket.
func (d *destination) Check(ctx context.Context, _ string) error {
	reply, err := d.Do(ctx, "POST", nil, nil)
	if reply != nil && reply.Status == 400 {
		return nil
	}
	return err
}

// lines appends those of m. A point without a time gets the one given, unless that is 0.
func (d *destination) lines(dst []byte, m *message.Message, otherwise int64) ([]byte, error) {
	if d.point == nil {
		return d.appendLines(dst, value.TrimBOM(m.BodyText()), otherwise)
	}
	text, err := d.point(nil, m)
	if err == nil {
		point, _ := value.Parse(value.View(text))
		dst, err = d.appendPoint(dst, point, otherwise)
	}
	if err != nil {
		return nil, fmt.Errorf("point: %w", err)
	}
	return dst, nil
}

// defaultTime is the millisecond in which m arrived, and nanoseconds that follow from its identity.
// Messages that arrive together have one time, and in one series each would replace the last.
func defaultTime(m *message.Message) int64 {
	// The key is read as a number, so keys that count up never meet. The modulus is the largest prime that fits.
	const base, modulus = 43, 999983
	var nanos int64
	for _, b := range []byte(m.IdempotencyKey()) {
		nanos = (nanos*base + int64(b)) % modulus
	}
	return m.ReceivedAt.Truncate(time.Millisecond).UnixNano() + nanos
}
