// Package httpout is the destination that sends each message as an HTTP request.
//
// It decides what a request holds, which redirects are followed and what an
// answer means, apart from the library that moves the bytes. Its errors never
// quote a URL's path, query or password.
package httpout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	maxReply  = 10 << 20
	maxDetail = 512
)

// A request is ready for the wire, but for its length.
type request struct {
	method string
	url    *url.URL
	header message.Header
	body   []byte
}

// A transport makes one exchange. It follows no redirect, and reads no more of
// the answer's body than limit and one byte.
type transport interface {
	exchange(ctx context.Context, r *request, limit int) (*driver.Reply, error)
	close()
}

type destination struct {
	settings   settings.HTTP
	transport  transport
	method     string
	url        *url.URL
	wantReply  bool
	redirected *logs.Summary
	secrets    *secret.Masker
	urlPieces  secret.Masker // empty unless the URL holds a secret
}

func (d *destination) Open(h *driver.Host) (err error) {
	d.method, d.wantReply = strings.ToUpper(cmp.Or(d.settings.Method, "POST")), h.WantReply
	d.redirected = h.Warnings("a redirect was followed with GET and no body", time.Minute)
	d.settings.Headers = slices.Clone(d.settings.Headers)
	for i, header := range d.settings.Headers {
		d.settings.Headers[i].Name = message.CanonicalName(header.Name)
	}
	d.secrets = h.Masker
	if d.url, err = parseURL(d.settings.URL.Text, d.secrets); err != nil {
		return err
	}
	if d.holdsSecret(d.settings.URL.Text) {
		hideURL(&d.urlPieces, d.url)
	}
	return nil
}

func (d *destination) holdsSecret(text string) bool { return d.secrets.Mask(text) != text }

func (d *destination) Close() error {
	d.transport.close()
	return nil
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	r, err := d.render(m)
	if err != nil {
		return nil, err
	}
	reply, err := d.follow(ctx, r)
	if err != nil {
		return nil, err
	}
	if reply.Status/100 != 2 {
		return nil, d.statusError(reply)
	}
	reply.Body = reply.Body[:min(len(reply.Body), maxReply)]
	return reply, nil
}

// render makes the request for m. Of the sources of a header, the later wins.
func (d *destination) render(m *message.Message) (r *request, err error) {
	r = &request{method: d.method, url: d.url}
	if r.body, err = d.settings.Body.Body(m); err != nil {
		return nil, driver.TemplateError("body", err)
	}
	r.header = driver.AppendForwarded(make(message.Header, 0, len(m.Header)+len(d.settings.Headers)+2), m.Header)
	r.remove("Content-Encoding")
	if contentType := m.ContentType(); contentType != "" {
		r.set("Content-Type", contentType)
	}
	if user := r.url.User; user != nil {
		r.set("Authorization", "Basic "+basicCredentials(user))
	}
	for _, header := range d.settings.Headers {
		text, err := header.Value.Render(m)
		if err != nil {
			return nil, driver.TemplateError("header "+header.Name, err)
		}
		r.set(header.Name, text)
	}
	if _, ok := r.header.Lookup("User-Agent"); !ok {
		r.set("User-Agent", "hikyaku")
	}
	return r, r.checkHeader()
}

func (r *request) remove(name string) {
	r.header = slices.DeleteFunc(r.header, func(f message.Field) bool { return f.Name == name })
}

func (r *request) set(name, text string) {
	r.remove(name)
	r.header = append(r.header, message.Field{Name: name, Value: text})
}

func (r *request) checkHeader() error {
	for _, f := range r.header {
		if !message.ValidName(f.Name) || strings.ContainsFunc(f.Value, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f }) {
			return driver.TemplateError(fmt.Sprintf("header %q", f.Name), errors.New("holds a character that HTTP does not allow"))
		}
	}
	return nil
}
