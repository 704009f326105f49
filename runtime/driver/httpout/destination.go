// Package httpout is the destination that sends each message as an HTTP request.
//
// Its optional parts are in the packages below runtime/outbound. Its errors
// never quote a URL's path, query or password.
package httpout

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/forward"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	maxReply = 10 << 20
	// usualFields is how many headers are gathered without an allocation.
	usualFields = 24
)

// New returns a destination that sends with net/http.
func New(s settings.HTTP, options ...httpclient.Option) driver.Destination {
	s = s.WithDefaults()
	return &destination{settings: s, options: options}
}

type destination struct {
	settings settings.HTTP
	options  []httpclient.Option

	client     *httpclient.Client
	replyLimit int
	replyRoom  driver.BodySpace
	noReply    *host.LogSummary
	policy     *forward.Policy
	// deadLetters is set for the dead-letter queue, whose messages come with all their headers.
	deadLetters *forward.Policy
	leftOut     metric.Counter
}

func (d *destination) Keys() settings.Driver { return &d.settings }

// BorrowsMessages makes it a [driver.Borrower].
func (*destination) BorrowsMessages() {}

func (d *destination) Open(h *driver.Host) (err error) {
	d.policy, d.leftOut = forward.Of(h.Relay, h.Name), h.Metrics.Counter(metric.HeadersLeftOut, h.Name)
	if h.DeadLetters {
		d.deadLetters = forward.New(h, settings.Destination{}, d)
	}
	if h.WantReply {
		d.replyLimit, d.replyRoom = maxReply, driver.SpaceForReplies(h)
		d.noReply = h.Warnings("a message was delivered, but its reply was not passed on",
			"do not send it again; have the receiver answer with less", time.Minute)
	}
	keys := httpclient.Keys{Method: d.settings.Method, URL: d.settings.URL, Headers: d.settings.Headers}
	d.client, err = httpclient.Open(h, nethttp.Engine, keys, d.options)
	return err
}

func (d *destination) Close() error {
	d.client.Close()
	return nil
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	r, err := d.render(m)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	switch reply, err := d.client.Do(ctx, r); {
	case err == nil:
		return reply, nil
	case errors.Is(err, httpclient.ErrTooLarge), errors.Is(err, httpclient.ErrNoReply): // the message has arrived, and part of a reply is no reply
		d.noReply.Log("id", strings.Clone(m.ID()), "error", err)
		dropped := &driver.Reply{Dropped: true}
		if reply != nil && reply.Header.Get(driver.RerouteHeader) != "" {
			dropped.Header = message.Header{{Name: driver.RerouteHeader, Value: reply.Header.Get(driver.RerouteHeader)}}
		}
		return dropped, nil
	default:
		return nil, err
	}
}

// render makes the request for m. Of the sources of a header, the later wins.
func (d *destination) render(m *message.Message) (*httpclient.Request, error) {
	body, err := d.settings.Body.Body(m)
	if err != nil {
		return nil, driver.TemplateError("body", err)
	}
	var fields [usualFields]message.Field
	r, err := d.client.Request(m, d.header(fields[:0], m, body), body)
	if err != nil {
		return nil, err
	}
	r.Limit, r.Room = d.replyLimit, d.replyRoom
	return r, nil
}

// Check connects to the URL's origin, and fetches path from it if there is one.
// A URL that depends on the message has no one origin, and passes.
func (d *destination) Check(ctx context.Context, path string) error {
	u := d.client.URL()
	if u == nil {
		return nil
	}
	if path == "" {
		return d.client.Connect(ctx, u)
	}
	target, err := url.Parse(u.Scheme + "://" + u.Host + path)
	if err != nil {
		return errors.New("the path of the health check is not valid")
	}
	probe := &httpclient.Request{Method: "GET", URL: target, Header: message.Header{{Name: "User-Agent", Value: httpclient.UserAgent}}}
	reply, err := d.client.Follow(ctx, probe)
	if err == nil && reply.Status >= 300 {
		return driver.StatusError(reply.Status)
	}
	return err
}
