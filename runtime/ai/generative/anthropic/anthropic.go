// Package anthropic serves anthropic/ models, over the Messages API.
package anthropic

import (
	"cmp"
	"context"

	"github.com/firebase/genkit/go/ai"
	"github.com/firebase/genkit/go/plugins/anthropic"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns the model with a whole name, prefix included.
func New(env model.Env, _ settings.Genkit, name string) model.Model {
	return generative.ForRouting(client(env, name))
}

func client(env model.Env, name string) *generative.Client {
	base := env.Lookup("ANTHROPIC_BASE_URL")
	server := wire.NewServer(env, name, cmp.Or(base, "https://api.anthropic.com"))
	server.SetSecret("X-Api-Key", wire.Key(env, name, base, "ANTHROPIC_API_KEY"))
	// The API requires max_tokens.
	return generative.NewClient(name, server, generative.Plugin{Define: define, Config: map[string]any{"max_tokens": 2048}})
}

func define(id string, opts *ai.ModelOptions) (ai.Model, error) {
	plugin := &anthropic.Anthropic{APIKey: generative.NoKey, BaseURL: generative.BaseURL}
	plugin.Init(context.Background())
	return plugin.DefineModel(nil, id, opts)
}
