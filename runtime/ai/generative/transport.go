package generative

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/firebase/genkit/go/ai"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/ai/model"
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
	server *wire.Server
	turns  []model.Turn
	end    context.CancelCauseFunc
	reply  value.Value
}

type callKey struct{}

func newCall(ctx context.Context, server *wire.Server, messages []*ai.Message) (context.Context, *call) {
	c := &call{server: server}
	for _, m := range messages {
		if m.Role != ai.RoleSystem {
			c.turns = append(c.turns, model.Turn{Content: m.Text()})
		}
	}
	ctx, c.end = context.WithCancelCause(ctx)
	return context.WithValue(ctx, callKey{}, c), c
}

type transport struct{}

// RoundTrip ends the call's context with any failure, which stops an SDK from trying again.
func (transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c, ok := req.Context().Value(callKey{}).(*call)
	if !ok {
		return nil, errors.New("a request to a model outside any call")
	}
	out := req.Clone(req.Context())
	out.URL, out.Host = c.server.URL.JoinPath(req.URL.EscapedPath()), ""
	for _, name := range ambientHeaders {
		out.Header.Del(name)
	}
	maps.Copy(out.Header, c.server.Header)
	var err error
	if c.reply, err = c.server.Exchange(out, c.turns); err != nil {
		c.end(err)
		return nil, err
	}
	text, _ := c.reply.Raw()
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Request: req,
		Body: io.NopCloser(strings.NewReader(text)), ContentLength: int64(len(text)),
	}, nil
}
