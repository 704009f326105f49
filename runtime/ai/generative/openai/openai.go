// Package openai serves openai/ and openrouter/ models, over the Chat Completions API.
package openai

import (
	"cmp"
	"context"

	"github.com/firebase/genkit/go/ai"
	"github.com/firebase/genkit/go/plugins/compat_oai"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns an openai/ model, given its whole name.
func New(env model.Env, s settings.Genkit, name string) model.Model {
	return generative.ForRouting(openAI(env, s, name))
}

// OpenRouter returns an openrouter/ model, given its whole name.
func OpenRouter(env model.Env, _ settings.Genkit, name string) model.Model {
	return generative.ForRouting(openRouter(env, name))
}

func openAI(env model.Env, s settings.Genkit, name string) *generative.Client {
	base := cmp.Or(s.OpenAI.BaseURL, env.Lookup("OPENAI_BASE_URL"))
	server := wire.NewServer(env, name, cmp.Or(base, "https://api.openai.com/v1"))
	server.SetBearer(wire.Key(env, name, base, "OPENAI_API_KEY"))
	server.SetSecret("OpenAI-Organization", env.Lookup("OPENAI_ORG_ID"))
	server.SetSecret("OpenAI-Project", env.Lookup("OPENAI_PROJECT_ID"))
	return generative.NewClient(name, server, generative.Plugin{Define: define})
}

func openRouter(env model.Env, name string) *generative.Client {
	base := env.Lookup("OPENROUTER_BASE_URL")
	server := wire.NewServer(env, name, cmp.Or(base, "https://openrouter.ai/api/v1"))
	server.SetBearer(wire.Key(env, name, base, "OPENROUTER_API_KEY"))
	return generative.NewClient(name, server, generative.Plugin{Define: define})
}

func define(id string, opts *ai.ModelOptions) (ai.Model, error) {
	plugin := &compat_oai.OpenAICompatible{Provider: "openai", APIKey: generative.NoKey, BaseURL: generative.BaseURL}
	plugin.Init(context.Background())
	return plugin.DefineModel(plugin.Provider, id, *opts), nil
}
