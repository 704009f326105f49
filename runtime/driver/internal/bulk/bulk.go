// Package bulk posts many messages in one HTTP request, and keeps one that is refused from failing the others.
package bulk

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// maxRequest is the size past which a request takes no more messages. Hosted servers refuse 10 MB.
	maxRequest = 4 << 20
	maxAnswer  = 64 << 20
)

// contentStatuses refuse a request for what it holds.
var contentStatuses = []int{400, 413, 422}

// An API is one server's way of taking messages.
type API struct {
	// URL is the spec's. Path and Query are added to it.
	URL, Path   string
	Query       url.Values
	ContentType string
	// Authorization is the header's value, if there is no login.
	Username, Password, Authorization string

	// Append adds the lines for a message. Its error fails that message for good.
	Append func(dst []byte, m *message.Message) ([]byte, error)
	// Settle, if set, reads a successful answer, and sets the error of each message of the request.
	Settle func(answer []byte, errs []error) error
}

// A Sender is the sending half of a [driver.Merger].
type Sender struct {
	api    API
	client *httpclient.Client
	// Base is the spec's URL.
	Base *url.URL
}

// Open connects to nothing.
func Open(h *driver.Host, api API, options []httpclient.Option) (*Sender, error) {
	base, err := httpclient.ParseURL(api.URL, h.Masker)
	if err != nil {
		return nil, err
	}
	if api.Username != "" {
		api.Authorization = "Basic " + httpclient.BasicCredentials(url.UserPassword(api.Username, api.Password))
	}
	if !driver.ValidValue(api.Authorization) {
		return nil, errors.New("the key or token holds a character that HTTP does not allow")
	}
	target, query := base.JoinPath(api.Path), base.Query()
	for name, values := range api.Query {
		query[name] = values
	}
	target.RawQuery = query.Encode()
	keys := httpclient.Keys{Method: "POST", URL: settings.Template{Text: target.String()}}
	client, err := httpclient.Open(h, nethttp.Engine, keys, options)
	return &Sender{api, client, base}, err
}

// Close closes the connections.
func (s *Sender) Close() error {
	s.client.Close()
	return nil
}

// KeepsOrder is false, as a message may fail while a later one is stored.
func (*Sender) KeepsOrder() bool { return false }

// Send is SendBatch for one message.
func (s *Sender) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	var errs [1]error
	s.SendBatch(ctx, []*message.Message{m}, errs[:])
	return nil, errs[0]
}

// An item is the place of one message in a batch, and of its lines in a request.
type item struct{ index, from, to int }

// SendBatch implements [driver.BatchSender].
func (s *Sender) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	var body []byte
	items := make([]item, 0, len(msgs))
	for i, m := range msgs {
		if longer, err := s.api.Append(body, m); err != nil {
			errs[i] = err
		} else {
			items = append(items, item{i, len(body), len(longer)})
			body = longer
		}
		if len(items) > 0 && (len(body) >= maxRequest || i == len(msgs)-1) {
			s.post(ctx, body, items, errs)
			body, items = body[:0], items[:0]
		}
	}
}

// post halves a request that is refused for its content, until the messages at fault stand alone.
// The server may have stored the others, so writing a message again must change nothing.
func (s *Sender) post(ctx context.Context, body []byte, items []item, errs []error) {
	reply, err := s.Do(ctx, "POST", nil, body[items[0].from:items[len(items)-1].to])
	if len(items) > 1 && reply != nil && slices.Contains(contentStatuses, reply.Status) {
		s.post(ctx, body, items[:len(items)/2], errs)
		s.post(ctx, body, items[len(items)/2:], errs)
		return
	}
	each := make([]error, len(items))
	if err == nil && s.api.Settle != nil {
		err = s.api.Settle(reply.Body, each)
	}
	for i, it := range items {
		errs[it.index] = each[i]
		if err != nil {
			errs[it.index] = err
		}
	}
}

// Do makes one request, to the API's own URL if target is nil. An answer outside 2xx comes with an error.
func (s *Sender) Do(ctx context.Context, method string, target *url.URL, body []byte) (*driver.Reply, error) {
	header := message.Header{{Name: "Content-Type", Value: s.api.ContentType}}
	if s.api.Authorization != "" {
		header = header.Add("Authorization", s.api.Authorization)
	}
	r, err := s.client.Request(nil, header, body)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	r.Method, r.Limit = method, maxAnswer
	if target != nil {
		r.URL = target
	}
	reply, err := s.client.Do(ctx, r)
	if e, ok := errors.AsType[*driver.Error](err); ok && reply != nil && e.Class == driver.Permanent && reply.Status/100 != 2 {
		// Any other status, such as 405, says that the URL is wrong.
		e.Refusal = !slices.Contains(contentStatuses, reply.Status)
	}
	return reply, err
}
