package models

import (
	"fmt"
	"go/build"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler"
)

const linkSpec = `
version: 1
name: link
sources: [{name: in, type: stdin}]
destinations: [{name: a, type: stdout}, {name: b, type: stderr}]
routes:
  - name: r
    from: [in]
    router: {type: ai, candidates: [{name: a, description: A}, {name: b, description: B}], %s}
%s
`

// packagesOf returns all that the relay of a spec links, without building it.
func packagesOf(t *testing.T, spec string) []string {
	relay, diags, err := compiler.Load([]string{"-"}, compiler.Options{Stdin: strings.NewReader(spec)})
	if relay == nil {
		t.Fatal(err, diags)
	}
	dir := t.TempDir()
	if _, err := relay.Generate(dir, compiler.GenerateOptions{}); err != nil {
		t.Fatal(err)
	}
	main, err := build.ImportDir(dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("go", append([]string{"list", "-deps"}, main.Imports...)...).Output()
	if err != nil {
		t.Fatal("go list:", err)
	}
	return strings.Fields(string(out))
}

func TestOnlyNamedProvidersAreLinked(t *testing.T) {
	const genkit = "github.com/firebase/genkit/go/"
	parts := []struct{ name, path string }{
		{"systemone", "github.com/hikyakuc/hikyakuc/runtime/ai/systemone"},
		{"llmfake", "github.com/hikyakuc/hikyakuc/runtime/ai/llmfake"},
		{"genkit", genkit},
		{"googlegenai", "google.golang.org/genai"},
		{"anthropic", "github.com/anthropics/"},
		{"openai", "github.com/openai/"},
		{"ollama", genkit + "plugins/ollama"},
	}
	for _, c := range []struct{ router, rest, want string }{
		{"model: typesafe/jev", "", "systemone"},
		{"model: typesafe/jev", "genkit: {plugins: [openai]}\nmodels: {default: openai/gpt}", "systemone"},
		{"model: llmfake-decisions/clef, fallback_models: [ollama-decisions/clef]", "", "systemone llmfake"},
		{"engine: generative, model: llmfake/router", "", "llmfake"},
		{"engine: generative, model: googleai/m", "", "genkit googlegenai"},
		{"engine: generative, model: anthropic/m", "", "genkit anthropic"},
		{"engine: generative, model: openai/m", "", "genkit openai"},
		{"engine: generative, model: openrouter/v/m", "", "genkit openai"},
		{"engine: generative, model: ollama/m", "", "genkit ollama"},
		{"engine: generative, model: ollama/m, fallback_models: [anthropic/m]", "", "genkit anthropic ollama"},
		{"engine: generative, model: ollama/m", "models: {fallback: {default: [openai/m]}}", "genkit openai ollama"},
		{"engine: generative, model: ollama/m, fallback_models: []", "models: {fallback: {default: [openai/m]}}", "genkit ollama"},
	} {
		packages := packagesOf(t, fmt.Sprintf(linkSpec, c.router, c.rest))
		var linked []string
		for _, part := range parts {
			if slices.ContainsFunc(packages, func(p string) bool { return strings.HasPrefix(p, part.path) }) {
				linked = append(linked, part.name)
			}
		}
		if got := strings.Join(linked, " "); got != c.want {
			t.Errorf("%s; %s: links %q, want %q", c.router, c.rest, got, c.want)
		}
	}
}

func TestAModelDestinationLinksItsProviderAlone(t *testing.T) {
	const spec = `{version: 1, name: link, sources: [{name: in, type: openai, listen: ":1"}],
  destinations: [{name: a, type: model, model: %s/m}], routes: [{name: r, from: [in], to: [a]}]}`
	for provider, want := range map[string]string{"llmfake": "", "anthropic": "anthropic", "openrouter": "compat_oai", "googleai": "googlegenai", "ollama": "ollama"} {
		var plugins []string
		for _, p := range packagesOf(t, fmt.Sprintf(spec, provider)) {
			if name, ok := strings.CutPrefix(p, "github.com/firebase/genkit/go/plugins/"); ok && !strings.HasPrefix(name, "internal") {
				plugins = append(plugins, name)
			}
		}
		if got := strings.Join(plugins, " "); got != want {
			t.Errorf("%s links %q, want %q", provider, got, want)
		}
	}
}
