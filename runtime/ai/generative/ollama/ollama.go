// Package ollama serves ollama/ models, over Ollama's chat API.
package ollama

import (
	"context"
	"io/fs"
	"testing/fstest"

	"github.com/firebase/genkit/go/ai"
	"github.com/firebase/genkit/go/genkit"
	"github.com/firebase/genkit/go/plugins/ollama"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/generative"
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// New returns the model with a whole name, prefix included.
func New(env model.Env, s settings.Genkit, name string) model.Model {
	return generative.ForRouting(client(env, s, name))
}

func client(env model.Env, s settings.Genkit, name string) *generative.Client {
	server := wire.NewServer(env, name, s.Ollama.WithDefaults().URL)
	return generative.NewClient(name, server, generative.Plugin{Define: define, Usage: usage})
}

// define needs genkit.Init, as no other plugin does. From then on SIGINT and
// SIGTERM end only a program that handles them, which a relay does.
func define(id string, opts *ai.ModelOptions) (ai.Model, error) {
	plugin := &ollama.Ollama{ServerAddress: generative.BaseURL, Timeout: -1} // the context sets the limit
	noPrompts := fstest.MapFS{"prompts": {Mode: fs.ModeDir}}                 // or it would read ./prompts
	g := genkit.Init(context.Background(), genkit.WithPlugins(plugin), genkit.WithPromptFS(noPrompts))
	return plugin.DefineModel(g, ollama.ModelDefinition{Name: id, Type: "chat"}, opts), nil
}

func usage(reply value.Value) *ai.GenerationUsage {
	return &ai.GenerationUsage{
		InputTokens:  int(reply.At("prompt_eval_count").Float()),
		OutputTokens: int(reply.At("eval_count").Float()),
	}
}
