// Package check finds the mistakes in a spec that involve more than one value.
// The rules of each driver are in package catalog.
package check

import (
	"reflect"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

type checker struct {
	catalog.Checker
	declared map[string]*names // by kind
	members  map[string]diag.Pos
	// The destinations that are named as a fallback, and anywhere else.
	fellBackTo, entered map[string]bool
}

// names are the declared names of one kind.
type names struct {
	list []string
	at   map[string]diag.Pos
}

// Spec reports all that it finds to diags. It accepts a spec that did not load cleanly.
func Spec(s *spec.Spec, diags *diag.List) {
	c := &checker{Checker: catalog.Checker{Spec: s, Diags: diags}, declared: map[string]*names{}, members: map[string]diag.Pos{}, fellBackTo: map[string]bool{}, entered: map[string]bool{}}
	for _, kind := range []string{"source", "destination", "route", "store", "table", "secret", "plugin"} {
		c.declared[kind] = &names{at: map[string]diag.Pos{}}
	}
	for _, o := range s.Origins {
		if o.Key.Is == "name" && c.declared[o.Kind] != nil && o.Parent.Parent.Parent.Parent == nil {
			c.declare(o.Kind, o)
		}
		if o.Key.Is == "destination" && o.Key.Name == "fallback" {
			c.fellBackTo[o.Text] = true
		} else if o.Key.Is == "destination" {
			c.entered[o.Text] = true
		}
	}
	c.secrets()
	for _, o := range s.Origins {
		c.references(o)
		if !o.Invalid {
			c.value(o)
			c.CheckDriver(o)
			c.habits(o)
		}
	}
	c.models()
	c.fallbackCycles()
	c.unroutedSources()
	c.literalCredentials()
	c.sharedResources()
	c.mqttClientIDs()
}

// value applies the rules of one struct, wherever in the spec it is.
func (c *checker) value(o *spec.Origin) {
	switch v := o.Field.(type) {
	case *settings.Source:
		c.source(v)
	case *settings.Buffer:
		c.buffer(v)
	case *settings.Destination:
		c.destination(v)
		c.forwardHeaders(v.ForwardHeaders)
		c.waitingForModels(v)
	case **settings.DeadLetter:
		c.deadLetter(*v)
	case **settings.Journal:
		c.journal(*v)
	case *settings.Retry:
		c.retry(v)
	case *settings.Route:
		c.route(v)
		c.onlyShadows(v)
	case *settings.Transform:
		c.transform(v)
	case *settings.CSV:
		c.splitFormat(o, v)
	case *settings.Store:
		c.pluggedStore(v)
	case *settings.Plugin:
		c.plugin(v)
	case *settings.Reconnect:
		c.reconnect(v)
	case **settings.Auth:
		c.auth(*v)
	case **settings.WebhookAuth:
		c.webhook(*v)
	case **settings.OAuth2:
		c.oauth2(*v)
	case **settings.Sign:
		c.sign(*v)
	case **settings.Parse:
		c.parse(*v)
	case **settings.Enrich:
		c.enrich(*v)
	case *settings.Table:
		c.table(v)
	case **settings.Lookup:
		c.into(&(*v).Into)
	case *settings.Egress:
		c.egress(v)
	case *settings.OTel:
		c.otel(v)
	case **settings.TLS:
		c.tls(*v)
	case *settings.Genkit:
		c.genkit(v)
	case *settings.Server:
		c.server(v)
	case *settings.Template:
		c.literalURL(o)
		c.LiteralHeader(o)
	}
}

func (c *checker) declare(kind string, o *spec.Origin) {
	n := c.declared[kind]
	if o.Text == "" { // already reported
		return
	}
	if first, repeated := n.at[o.Text]; repeated {
		c.Diags.Errorf(o.At, "%s name %q is already used at %v", kind, o.Text, first)
		return
	}
	n.list, n.at[o.Text] = append(n.list, o.Text), o.At
}

// references checks that the names and secrets in a value are declared.
func (c *checker) references(o *spec.Origin) {
	if _, isName := o.Field.(*string); isName && c.declared[o.Key.Is] != nil && !o.Invalid {
		c.resolve(o, o.At, o.Key.Is, o.Text)
	}
	for _, use := range o.Uses {
		if use.Secret && !o.Key.Fixed {
			c.resolve(o, o.Within(use.At), "secret", use.Name)
		}
	}
}

func (c *checker) resolve(o *spec.Origin, at diag.Pos, kind, name string) {
	n := c.declared[kind]
	if _, ok := n.at[name]; ok || len(n.list) == 0 && (kind == "source" || kind == "destination") {
		return // with none declared, the fault is in that section, and has been reported
	}
	d := o.Report(c.Diags, diag.Error, at, "unknown %s %q", kind, name)
	if near, ok := diag.Nearest(name, n.list); ok {
		d.Helpf("did you mean %q (declared at %v)?", near, n.at[near])
	} else if d.Help = diag.DidYouMean(name, n.list); kind == "secret" {
		d.Helpf("declare it under secrets, as in %[1]s: env:%[1]s", name)
	}
}

// fieldsOf returns the fields that the spec sets in holder and that a struct embedded there declares.
func (c *checker) fieldsOf(holder any, embedded reflect.Type) (fields []any) {
	for _, o := range c.Of(holder).Children {
		if o.Key.Holder == embedded {
			fields = append(fields, o.Field)
		}
	}
	return fields
}
