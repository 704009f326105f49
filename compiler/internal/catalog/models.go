package catalog

import (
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
	// Plugin is what genkit.plugins calls it.
	Plugin string
	// MaxOptions is the most candidates of a single choice, and MaxQuestions of a
	// multiple one. Zero is no limit.
	MaxOptions, MaxQuestions int
}

var providers = []Provider{
	{Prefix: "typesafe", Package: "systemone", Constructor: "TypeSafe", Plugin: "systemone", MaxOptions: 255},
	{Prefix: "openrouter-decisions", Package: "systemone", Constructor: "OpenRouter", Plugin: "systemone", MaxOptions: 255},
	{Prefix: "cloudflare-decisions", Package: "systemone", Constructor: "WorkersAI", Plugin: "systemone", MaxOptions: 255, MaxQuestions: 64},
	{Prefix: "ollama-decisions", Package: "systemone", Constructor: "Ollama", Plugin: "systemone", MaxOptions: 26, MaxQuestions: 64},
	{Prefix: "llmfake-decisions", Package: "llmfake", Constructor: "Decisions", Plugin: "llmfake"},
	{Prefix: "googleai", Generative: true, Package: "generative/googlegenai", Constructor: "New", Plugin: "googlegenai"},
	{Prefix: "anthropic", Generative: true, Package: "generative/anthropic", Constructor: "New", Plugin: "anthropic"},
	{Prefix: "openai", Generative: true, Package: "generative/openai", Constructor: "New", Plugin: "openai"},
	{Prefix: "openrouter", Generative: true, Package: "generative/openai", Constructor: "OpenRouter", Plugin: "openrouter"},
	{Prefix: "ollama", Generative: true, Package: "generative/ollama", Constructor: "New", Plugin: "ollama"},
	{Prefix: "llmfake", Generative: true, Package: "llmfake", Constructor: "Generative", Plugin: "llmfake"},
}

// Providers returns the built-in providers, and then those that g declares.
func Providers(g *settings.Genkit) []Provider {
	all := slices.Clone(providers)
	for _, server := range g.SystemOne.Custom {
		all = append(all, Provider{Prefix: server.Provider, Package: "systemone", Constructor: "Custom", Plugin: "systemone"})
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
