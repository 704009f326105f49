// Package systemone asks decision models, which speak the System One protocol:
// one JSON POST of a state and typed questions, answered with probabilities.
//
// Each constructor takes a model's whole name, prefix included. Retries and
// fallbacks belong to the router.
package systemone

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const standardPath = "/v1/systemone"

// TypeSafe returns a typesafe/ model.
func TypeSafe(env model.Env, s settings.Genkit, name string) model.Model {
	base := cmp.Or(s.SystemOne.TypeSafeBaseURL, env.Lookup("TYPESAFE_BASE_URL"))
	key := wire.Key(env, name, base, "TYPESAFE_API_KEY")
	return newClient(env, name, cmp.Or(base, "https://api.typesafe.ai"), standardPath, key)
}

// OpenRouter returns an openrouter-decisions/ model.
func OpenRouter(env model.Env, s settings.Genkit, name string) model.Model {
	base := s.SystemOne.OpenRouterBaseURL
	key := wire.Key(env, name, base, "OPENROUTER_API_KEY")
	return newClient(env, name, cmp.Or(base, "https://openrouter.ai"), "/api/alpha/decisions", key)
}

// WorkersAI returns a cloudflare-decisions/ model.
func WorkersAI(env model.Env, s settings.Genkit, name string) model.Model {
	account := cmp.Or(s.SystemOne.WorkersAIAccountID, env.Key("CLOUDFLARE_ACCOUNT_ID"))
	if account == "" {
		env.Missing("model " + name + " needs genkit.systemone.workersai_account_id, or CLOUDFLARE_ACCOUNT_ID")
	}
	base := env.Lookup("CLOUDFLARE_BASE_URL")
	key := wire.Key(env, name, base, "CLOUDFLARE_API_TOKEN")
	c := newClient(env, name, cmp.Or(base, "https://api.cloudflare.com/client/v4"), "/accounts/"+account+"/ai/run", key)
	if strings.HasPrefix(c.id, "@cf/") {
		c.server.URL, c.id = c.server.URL.JoinPath(c.id), path.Base(c.id)
	} else {
		c.wrapped = true
	}
	return c
}

// Ollama returns an ollama-decisions/ model.
func Ollama(env model.Env, s settings.Genkit, name string) model.Model {
	return newClient(env, name, s.WithDefaults().SystemOne.OllamaURL, standardPath, "")
}

// Custom returns a model of the server in genkit.systemone.custom that has its prefix.
func Custom(env model.Env, s settings.Genkit, name string) model.Model {
	prefix, _, _ := strings.Cut(name, "/")
	var server settings.SystemOneServer
	if i := slices.IndexFunc(s.SystemOne.Custom, func(c settings.SystemOneServer) bool { return c.Provider == prefix }); i >= 0 {
		server = s.SystemOne.Custom[i]
	}
	c := newClient(env, name, server.BaseURL, server.WithDefaults().Path, server.APIKey)
	for _, h := range server.Headers {
		c.server.SetSecret(h.Name, h.Value)
	}
	return c
}
