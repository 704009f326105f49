// Package plan decides what a relay is made of: the Go for each expression, the
// packages to link and how their parts are put together. Code generation and
// reports read nothing else.
package plan

import (
	"crypto/sha256"
	"fmt"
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
	// Hash identifies the text of the spec and of the files built into the relay.
	Hash        string
	Drivers     []string
	Packages    []Package
	Expressions []*Expression
	Switches    []Switch
	Unit        *translate.Unit
	// Models are the fields that name a model in use.
	Models  []*string
	Plugins []PluginPackage
	Engines []Engine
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
}

type planner struct {
	*Plan
	options     Options
	diags       *diag.List
	expressions map[*spec.Origin]*Expression
	common      *translate.Common
	schemas     map[*settings.SchemaCheck][]validate.Document
	descriptors map[*settings.Descriptors][]byte
	imports     map[string]string // by the key package

	// The first things in the spec that need a store and that keep history, if any.
	storeUser any
	history   *settings.History
}

// New translates the expressions of s and reads the files that it names,
// reporting their faults. It returns nil if diags then holds any error.
func New(s *spec.Spec, options Options, diags *diag.List) *Plan {
	p := &planner{
		Plan: &Plan{Spec: s, Unit: new(translate.Unit)}, options: options, diags: diags,
		expressions: map[*spec.Origin]*Expression{}, schemas: map[*settings.SchemaCheck][]validate.Document{},
		descriptors: map[*settings.Descriptors][]byte{}, imports: map[string]string{},
	}
	p.Unit.Claim("describe")
	p.common = p.commonTests()
	hash := sha256.New()
	for _, f := range s.Files {
		hash.Write([]byte(f.Text))
	}
	for _, o := range s.Origins {
		if check, ok := o.Field.(**settings.SchemaCheck); ok && !o.Invalid {
			for _, doc := range p.readSchema(*check) {
				hash.Write([]byte(doc.JSON))
			}
		}
		if o.Key.Name == "descriptor_set" && o.Text != "" && !o.Invalid {
			hash.Write(p.readDescriptors(o))
		}
		if o.Key.Name == "package" && o.Text != "" && !o.Invalid {
			p.findPackage(o)
		}
		p.translate(o)
	}
	p.checkReads()
	p.checkBatches()
	if diags.Count(diag.Error) > 0 {
		return nil
	}
	p.Hash = fmt.Sprintf("%x", hash.Sum(nil))
	p.wire()
	p.resolveDefaults()
	slices.SortFunc(p.Packages, func(a, b Package) int { return strings.Compare(a.Path, b.Path) })
	return p.Plan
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
	"transform/enrich":          {"net/http"},
	"auth/jwt":                  {"github.com/golang-jwt/jwt/v5"},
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
