// Package generative asks language models through Genkit. Each package in
// ai/generative links one plugin.
//
// A [Client] is a Genkit model that makes one request for each call, and knows
// nothing of its use. [ForRouting] puts routing questions to one, and [ForChat]
// the requests of a model destination.
//
// Models are called directly, not through genkit.Generate, so no prompt is taken
// for a format string and no tool is run.
package generative

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/firebase/genkit/go/ai"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Plugin is what differs between providers.
type Plugin struct {
	// Define returns the model with an id. It is called once, at first use, and
	// must give Genkit [BaseURL] and [NoKey] in place of the real ones.
	Define func(id string, opts *ai.ModelOptions) (ai.Model, error)
	// Config goes with every request.
	Config map[string]any
	// Constrained says that the server can hold its output to a schema.
	Constrained bool
	// Usage reads the cost of a reply, or of a stream's last event, for a plugin that does not.
	Usage func(reply value.Value) *ai.GenerationUsage
}

// A Client calls one model. It is safe for concurrent use.
type Client struct {
	name   string
	server *wire.Server
	plugin Plugin
	model  func() (ai.Model, error)
}

// NewClient returns the client of a model named provider/id. It opens nothing.
func NewClient(name string, server *wire.Server, p Plugin) *Client {
	return &Client{name: name, server: server, plugin: p, model: sync.OnceValues(func() (ai.Model, error) {
		confineGenkit()
		supports := &ai.ModelSupports{Multiturn: true, SystemRole: true, Media: true}
		if p.Constrained {
			supports.Constrained = ai.ConstrainedSupportAll
		}
		_, id, _ := strings.Cut(name, "/")
		return p.Define(id, &ai.ModelOptions{Label: name, Supports: supports})
	})}
}

// confineGenkit keeps Genkit from opening its developer port, from exporting
// prompts as telemetry, and from sending requests of its own.
var confineGenkit = sync.OnceFunc(func() {
	os.Unsetenv("GENKIT_ENV")
	os.Unsetenv("GENKIT_TELEMETRY_SERVER")
	registerScheme()
})

// generate sends exactly one request, as call says. Its errors quote neither that nor the reply.
func (c *Client) generate(ctx context.Context, req ai.ModelRequest, call *call) (*ai.ModelResponse, error) {
	m, err := c.model()
	if err != nil {
		return nil, &model.Error{Reason: model.Other, Err: fmt.Errorf("its plugin does not start: %w", err)}
	}
	if c.plugin.Config != nil {
		req.Config = c.plugin.Config
	}
	ctx = call.begin(ctx, c.server, req.Messages)
	defer call.end(nil)
	resp := generateSafely(ctx, m, &req, call.stream)
	switch {
	case ctx.Err() != nil && (resp == nil || call.stream != nil): // a plugin may take a broken stream for a whole one
		return nil, context.Cause(ctx)
	case resp != nil:
		if c.plugin.Usage != nil {
			resp.Usage = c.plugin.Usage(call.reply)
		}
		return resp, nil
	case !call.sent:
		return nil, &model.Error{Reason: model.InvalidArgument, Err: errors.New("its plugin refuses the request")}
	}
	return nil, wire.BadOutput(0, 0, "the reply holds no message")
}

// generateSafely returns nil for any failure. Plugins panic on replies that they
// do not expect, and their errors quote whole prompts.
func generateSafely(ctx context.Context, m ai.Model, req *ai.ModelRequest, stream ai.ModelStreamCallback) *ai.ModelResponse {
	defer func() { _ = recover() }()
	resp, err := m.Generate(ctx, req, stream)
	if err != nil {
		return nil
	}
	return resp
}
