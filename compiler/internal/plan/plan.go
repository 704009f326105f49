// Package plan decides what a relay is made of: the Go for each expression, the
// packages to link and how their parts are put together. Code generation and
// reports read nothing else.
package plan

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform/validate"
)

// A Plan is a relay, ready to be written as Go.
type Plan struct {
	// Spec has its defaults resolved, and each destination its whole policy. A number from the
	// environment counts as its default. Spec.Has and Spec.Of tell what was written.
	Spec *spec.Spec
	// Hash identifies the keys of the spec and the files built into the relay, whatever their layout and comments.
	Hash        string
	Drivers     []string
	Packages    []Package
	Expressions []*Expression
	Switches    []Switch
	Unit        *translate.Unit
	// Models are the fields that name a model in use.
	Models   []*string
	Engines  []Engine
	GoSteps  []GoStep
	Embedded []Embedded
	Dependencies
	// UnusedSecrets are declared, and left out of Spec since nothing reads them.
	UnusedSecrets []string
	UsesStore     bool
	// ReadsLocalTime says that an expression needs the data of time zones.
	ReadsLocalTime bool
	Options
	// Program is a relay.Program but for its function Describe, which returns Config.
	Program, Config Composite
}

// A Package is code that the relay links, and the first thing in the spec that needs it.
type Package struct {
	Path    string
	Because string
	At      diag.Pos // unset if it is there by default
}

// Options are the choices that a spec does not make.
type Options struct {
	// StandardHTTP rules out fasthttp.
	StandardHTTP bool
	// Library, if set, is the name of a package for a service to import, in place of a program.
	Library string
}

type planner struct {
	*Plan
	diags       *diag.List
	expressions map[*spec.Origin]*Expression
	common      *translate.Common
	schemas     map[*settings.SchemaCheck][]validate.Document
	descriptors map[*settings.Descriptors][]byte
	imports     map[*spec.Origin]GoPackage // by the key that names each
	senders     map[*settings.Destination][]*settings.Route
	builtIn     hash.Hash // of the files that are built into the relay

	// The first things in the spec that need a store and that keep history, if any.
	storeUser any
	history   *settings.History
}

// New translates the expressions of s and reads the files that it names,
// reporting their faults. It returns nil if diags then holds any error.
func New(s *spec.Spec, options Options, diags *diag.List) *Plan {
	p := &planner{
		Plan: &Plan{Spec: s, Unit: new(translate.Unit), Options: options}, diags: diags, builtIn: sha256.New(),
		expressions: map[*spec.Origin]*Expression{}, schemas: map[*settings.SchemaCheck][]validate.Document{},
		descriptors: map[*settings.Descriptors][]byte{}, imports: map[*spec.Origin]GoPackage{},
	}
	p.Unit.Claim("describe")
	p.common = p.commonTests()
	p.findDependencies()
	for _, o := range s.Origins {
		p.read(o)
		p.translate(o)
		if step, ok := o.Field.(**settings.Parse); ok {
			p.compilePattern(*step)
		}
	}
	p.checkReads()
	p.checkBatches()
	if diags.Count(diag.Error) > 0 {
		return nil
	}
	p.wire()
	p.resolveDefaults()
	slices.SortFunc(p.Packages, func(a, b Package) int { return strings.Compare(a.Path, b.Path) })
	return p.Plan
}

// read takes in the file or the Go package that o names, if it names one.
func (p *planner) read(o *spec.Origin) {
	if check, ok := o.Field.(**settings.SchemaCheck); ok && !o.Invalid {
		for _, doc := range p.readSchema(*check) {
			p.builtIn.Write([]byte(doc.JSON))
		}
	}
	if o.Text == "" || o.Invalid {
		return
	}
	if p.Library != "" && o.Key.Is == "model" && strings.HasPrefix(o.Text, "ollama/") {
		o.Errorf(p.diags, "the library for %s takes over SIGTERM, which a package in a service must not", o.Text).
			Helpf("name the model as openai/NAME, and set genkit.openai.base_url to Ollama's /v1")
	}
	switch o.Key.Name {
	case "descriptor_set":
		p.builtIn.Write(p.readDescriptors(o))
	case "package":
		p.importPackage(o, o.Text)
	case "go":
		p.findFunction(o)
	}
}

// hash must come after unused secrets are dropped.
func (p *planner) hash() string {
	for _, o := range p.Spec.Origins {
		fmt.Fprintf(p.builtIn, "%s\x00%s\x00", o.Path, o.Text)
	}
	for _, e := range p.Expressions {
		fmt.Fprintf(p.builtIn, "%s\x00", e.Linked)
	}
	return fmt.Sprintf("%x", p.builtIn.Sum(nil))
}

// libraries lists what a runtime package brings with it from outside the module.
var libraries = map[string][]string{
	"admin":                     {"net/http"},
	"admin/prometheus":          {"github.com/prometheus/client_golang"},
	"ai/systemone":              {"net/http"},
	"ai/generative/anthropic":   {"github.com/firebase/genkit/go"},
	"ai/generative/googlegenai": {"github.com/firebase/genkit/go"},
	"ai/generative/ollama":      {"github.com/firebase/genkit/go"},
	"ai/generative/openai":      {"github.com/firebase/genkit/go"},
	"/stores/redis":             {"github.com/redis/go-redis/v9"},
	"disk":                      {"go.etcd.io/bbolt"},
	"driver/postgres":           {"github.com/jackc/pgx/v5"},
	"transform/enrich":          {"net/http"},
	"auth/jwt":                  {"github.com/golang-jwt/jwt/v5"},
	"auth/sns":                  {"net/http"},
	"secrets/vault":             {"net/http"},
	"tracing":                   {"go.opentelemetry.io/otel"},
	"driver/entra":              {"github.com/Azure/azure-sdk-for-go/sdk/azidentity"},
	"driver/httpfast":           {"net/http", "github.com/valyala/fasthttp"},
	"expr/cel/interpreter":      {"github.com/google/cel-go"},
	"expr/jq/interpreter":       {"github.com/itchyny/gojq"},
	"transform/validate":        {"github.com/santhosh-tekuri/jsonschema/v5"},
}

// link returns a name in a runtime package, which the value that field points to needs.
func (p *planner) link(pkg, name string, field any, brings ...string) Name {
	o := p.Spec.Of(field)
	because := o.Owner()
	if o.Kind == "" {
		because = o.Path
	} else if o.Parent.Kind != "" {
		because = o.Key.Name + " of " + because
	}
	p.need(pkg, because, o.KeyAt, brings...)
	return runtime(pkg, name)
}

func (p *planner) need(pkg, because string, at diag.Pos, brings ...string) {
	for _, path := range slices.Concat([]string{runtime(pkg, "").Package}, libraries[pkg], brings) {
		if !slices.ContainsFunc(p.Packages, func(known Package) bool { return known.Path == path }) {
			p.Packages = append(p.Packages, Package{path, because, at})
		}
	}
}
