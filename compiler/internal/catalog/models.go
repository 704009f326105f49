package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A Provider serves the models whose names have one prefix.
type Provider struct {
	Prefix     string
	Generative bool
	// Package, below runtime/ai, has the function Constructor, which takes a
	// model.Env, the settings.Genkit and the model's whole name.
	Package, Constructor string
	// Chat is the like of Constructor for a model destination. Each generative provider has one.
	Chat string
	// MaxOptions is the most candidates of a single choice, and MaxQuestions of a
	// multiple one. Zero is no limit.
	MaxOptions, MaxQuestions int
	// Host serves it unless the spec or the environment says otherwise, and Keys are the variables that it reads for that.
	Host string
	Keys []string
	// OtherKeys are read if those have no value.
	OtherKeys []string
}

var providers = []Provider{
	{
		Prefix: "typesafe", Package: "systemone", Constructor: "TypeSafe", MaxOptions: 255,
		Host: "https://api.typesafe.ai", Keys: []string{"TYPESAFE_API_KEY"},
	},
	{
		Prefix: "openrouter-decisions", Package: "systemone", Constructor: "OpenRouter", MaxOptions: 255,
		Host: "https://openrouter.ai", Keys: []string{"OPENROUTER_API_KEY"},
	},
	{
		Prefix: "cloudflare-decisions", Package: "systemone", Constructor: "WorkersAI", MaxOptions: 255, MaxQuestions: 64,
		Host: "https://api.cloudflare.com", Keys: []string{"CLOUDFLARE_API_TOKEN", "CLOUDFLARE_ACCOUNT_ID"},
	},
	{
		Prefix: "ollama-decisions", Package: "systemone", Constructor: "Ollama", MaxOptions: 26, MaxQuestions: 64,
	},
	{Prefix: "llmfake-decisions", Package: "llmfake", Constructor: "Decisions"},
	{
		Prefix: "googleai", Generative: true, Package: "generative/googlegenai", Constructor: "New", Chat: "Chat",
		Host: "https://generativelanguage.googleapis.com", Keys: []string{"GEMINI_API_KEY"}, OtherKeys: []string{"GOOGLE_API_KEY"},
	},
	{
		Prefix: "anthropic", Generative: true, Package: "generative/anthropic", Constructor: "New", Chat: "Chat",
		Host: "https://api.anthropic.com", Keys: []string{"ANTHROPIC_API_KEY"},
	},
	{
		Prefix: "openai", Generative: true, Package: "generative/openai", Constructor: "New", Chat: "Chat",
		Host: "https://api.openai.com", Keys: []string{"OPENAI_API_KEY"},
	},
	{
		Prefix: "openrouter", Generative: true, Package: "generative/openai", Constructor: "OpenRouter", Chat: "OpenRouterChat",
		Host: "https://openrouter.ai", Keys: []string{"OPENROUTER_API_KEY"},
	},
	{Prefix: "ollama", Generative: true, Package: "generative/ollama", Constructor: "New", Chat: "Chat"},
	{Prefix: "llmfake", Generative: true, Package: "llmfake", Constructor: "Generative", Chat: "Chat"},
}

// BaseURL returns where g says that p's models are, or else p's own host. g has its defaults.
func (p Provider) BaseURL(g *settings.Genkit) string {
	set := map[string]string{
		"typesafe": g.SystemOne.TypeSafeBaseURL, "openrouter-decisions": g.SystemOne.OpenRouterBaseURL,
		"ollama-decisions": g.SystemOne.OllamaURL, "ollama": g.Ollama.URL, "openai": g.OpenAI.BaseURL,
	}
	return cmp.Or(set[p.Prefix], p.Host)
}

// Providers returns the built-in providers, and then those that g declares.
func Providers(g *settings.Genkit) []Provider {
	all := slices.Clone(providers)
	for _, server := range g.SystemOne.Custom {
		all = append(all, Provider{Prefix: server.Provider, Package: "systemone", Constructor: "Custom", Host: server.BaseURL})
	}
	return all
}

// ProviderOf returns the provider of a model.
func ProviderOf(g *settings.Genkit, model string) (Provider, bool) {
	prefix, _, _ := strings.Cut(model, "/")
	for _, p := range Providers(g) {
		if p.Prefix == prefix {
			return p, true
		}
	}
	return Provider{}, false
}

// ModelChain returns the fields that name a router's models, in the order tried.
// It is empty if nothing names a first one.
func ModelChain(r *settings.AI, shared *settings.Models) []*string {
	first, rest := &shared.Decision, shared.Fallback.Decision
	if r.Engine == "generative" {
		first, rest = &shared.Default, shared.Fallback.Default
	}
	if r.Model != "" {
		first = &r.Model
	}
	if r.FallbackModels != nil {
		rest = r.FallbackModels
	}
	if *first == "" {
		return nil
	}
	chain := []*string{first}
	for i := range rest {
		if !slices.ContainsFunc(chain, func(name *string) bool { return *name == rest[i] }) {
			chain = append(chain, &rest[i])
		}
	}
	return chain
}
