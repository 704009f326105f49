package generative

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/firebase/genkit/go/ai"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Most plugins take no HTTP client. Left alone they retry, follow redirects, lose
// Retry-After, and send whatever key the environment holds. All of them use
// [http.DefaultTransport], though, so they are given a URL scheme that leads back
// here, and never learn the real address or key.
const (
	BaseURL = scheme + "://server"
	NoKey   = "none"

	scheme = "hikyakuc-model"
)

func registerScheme() { http.DefaultTransport.(*http.Transport).RegisterProtocol(scheme, transport{}) }

// ambientHeaders are those that the providers' SDKs fill from the environment.
var ambientHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "OpenAI-Organization", "OpenAI-Project"}

// A call is one use of a model. It travels in the context of the plugin's request.
type call struct {
	// Its maker may set these.
	stream ai.ModelStreamCallback
	amend  func(body Object) // changes what the plugin wrote
	watch  func(value.Value) // sees the reply, or each event of a stream

	server *wire.Server
	turns  []model.Turn
	end    context.CancelCauseFunc
	sent   bool
	reply  value.Value // or the latest event
}

type callKey struct{}

func (c *call) begin(ctx context.Context, server *wire.Server, messages []*ai.Message) context.Context {
	c.server = server
	for _, m := range messages {
		if m.Role != ai.RoleSystem {
			c.turns = append(c.turns, model.Turn{Content: m.Text()})
		}
	}
	ctx, c.end = context.WithCancelCause(ctx)
	return context.WithValue(ctx, callKey{}, c)
}

type transport struct{}

// RoundTrip ends the call's context with any failure, which stops an SDK from trying again.
func (transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c, ok := req.Context().Value(callKey{}).(*call)
	if !ok {
		return nil, errors.New("a request to a model outside any call")
	}
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Request: req, ContentLength: -1}
	if c.stream != nil {
		resp.Header.Set("Content-Type", "text/event-stream")
	}
	out, err := c.outgoing(req)
	if err == nil {
		resp.Body, err = c.send(out)
	}
	if err != nil {
		c.end(err)
		return nil, err
	}
	return resp, nil
}

// outgoing returns the plugin's request as the server is to get it.
func (c *call) outgoing(req *http.Request) (*http.Request, error) {
	out := req.Clone(req.Context())
	out.URL, out.Host = c.server.URL.JoinPath(req.URL.EscapedPath()), ""
	out.URL.RawQuery = strings.Trim(out.URL.RawQuery+"&"+req.URL.RawQuery, "&")
	for _, name := range ambientHeaders {
		out.Header.Del(name)
	}
	maps.Copy(out.Header, c.server.Header)
	if c.amend == nil {
		return out, nil
	}
	defer req.Body.Close()
	var body Object
	if err := decode(req.Body, &body); err != nil {
		return nil, err
	}
	c.amend(body)
	text, err := json.Marshal(body)
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil }
	out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
	return out, err
}

func (c *call) send(req *http.Request) (io.ReadCloser, error) {
	c.sent = true
	if c.stream != nil {
		return c.server.Stream(req, c.turns, c.see, c.end)
	}
	reply, err := c.server.Exchange(req, c.turns)
	c.see(reply)
	text, _ := reply.Raw()
	return io.NopCloser(strings.NewReader(text)), err
}

func (c *call) see(reply value.Value) {
	c.reply = reply
	if c.watch != nil {
		c.watch(reply)
	}
}

// decode keeps the digits of numbers.
func decode(text io.Reader, into *Object) error {
	d := json.NewDecoder(text)
	d.UseNumber()
	return d.Decode(into)
}
