// Package googlegenai serves googleai/ models, over the Gemini API.
package googlegenai

import (
	"cmp"
	"context"
	"sync"

	"github.com/firebase/genkit/go/ai"
	"github.com/firebase/genkit/go/plugins/googlegenai"
	"google.golang.org/genai"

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
	base := env.Lookup("GOOGLE_GEMINI_BASE_URL")
	server := wire.NewServer(env, name, cmp.Or(base, "https://generativelanguage.googleapis.com"))
	server.SetSecret("X-Goog-Api-Key", wire.Key(env, name, base, "GEMINI_API_KEY", "GOOGLE_API_KEY"))
	return generative.NewClient(name, server, generative.Plugin{Define: define, Constrained: true})
}

// plugin is shared, since it has no field for a base URL and the SDK's is global.
var plugin = sync.OnceValue(func() *googlegenai.GoogleAI {
	genai.SetDefaultBaseURLs(genai.BaseURLParameters{GeminiURL: generative.BaseURL})
	p := &googlegenai.GoogleAI{APIKey: generative.NoKey}
	p.Init(context.Background())
	return p
})

func define(id string, opts *ai.ModelOptions) (ai.Model, error) {
	return plugin().DefineModel(nil, id, opts)
}
