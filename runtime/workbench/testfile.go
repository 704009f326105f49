package workbench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type testFile struct {
	Tests   []testCase                 `json:"tests"`
	Decide  map[string][]string        `json:"decide"`
	Enrich  []enrichment               `json:"enrich"`
	Tables  givenRows                  `json:"tables"`
	Secrets map[string]yamljson.Scalar `json:"secrets"`
}

type testCase struct {
	sample
	Name    yamljson.Scalar            `json:"name"`
	Source  string                     `json:"source"`
	ID      yamljson.Scalar            `json:"id"`
	Body    json.RawMessage            `json:"body"`
	File    string                     `json:"file"`
	Down    []string                   `json:"down"`
	Decide  map[string][]string        `json:"decide"`
	Enrich  []enrichment               `json:"enrich"`
	Tables  givenRows                  `json:"tables"`
	Secrets map[string]yamljson.Scalar `json:"secrets"`
	Auth    *bool                      `json:"auth"`
	After   []earlierMessage           `json:"after"`
	Expect  expectation                `json:"expect"`

	path string
	at   yamljson.Place
	body []byte
}

// An earlierMessage goes through the test's relay before the test's own message.
type earlierMessage struct {
	sample
	ID   yamljson.Scalar `json:"id"`
	Body json.RawMessage `json:"body"`
}

type enrichment struct {
	URL    string          `json:"url"`
	Answer json.RawMessage `json:"answer"`
	Error  string          `json:"error"`
}

// In an expectation, what is nil or empty text goes unchecked.
type expectation struct {
	Status       string                         `json:"status"`
	To           []string                       `json:"to"`
	NotTo        []string                       `json:"not_to"`
	Shadowed     []string                       `json:"shadowed"`
	Failed       []string                       `json:"failed"`
	Routes       map[string]routeExpectation    `json:"routes"`
	Delivered    map[string]deliveryExpectation `json:"delivered"`
	Reply        *replyExpectation              `json:"reply"`
	Golden       string                         `json:"golden"`
	FilterErrors bool                           `json:"filter_errors"`
}

type routeExpectation struct {
	Filtered *bool    `json:"filtered"`
	To       []string `json:"to"`
	Router   string   `json:"router"`
	Error    string   `json:"error"`
}

type deliveryExpectation struct {
	Via         string                     `json:"via"`
	Body        json.RawMessage            `json:"body"`
	Contains    json.RawMessage            `json:"contains"`
	ContentType string                     `json:"content_type"`
	Headers     map[string]yamljson.Scalar `json:"headers"`
	Attributes  map[string]json.RawMessage `json:"attributes"`
}

// A validator checks a test file against the names in the spec.
type validator struct {
	names map[string][]string // by kind
	errs  []error
}

func (p *validator) errorf(at yamljson.Place, format string, args ...any) {
	p.errs = append(p.errs, at.Errorf(format, args...))
}

func (p *validator) known(at yamljson.Place, kind string, names ...string) {
	for _, name := range names {
		if !slices.Contains(p.names[kind], name) {
			p.errorf(at.Item(name), "unknown %s %q; choose from %s", kind, name, strings.Join(p.names[kind], ", "))
		}
	}
}

// loadTests returns the tests of a file, each with the file's decide, secrets, tables and enrich added to its own.
func (b *bench) loadTests(path string) ([]testCase, error) {
	var file testFile
	root, err := yamljson.Load(path, &file)
	if err != nil {
		return nil, err
	}
	p := &validator{names: map[string][]string{
		"source": b.sources(), "destination": b.destinations(), "endpoint": b.destinations(),
		"status": {"delivered", "filtered", "unrouted", "dead_lettered", "waiting", "failed", "duplicate", unauthorized, replied},
	}}
	for _, r := range b.config.Routes {
		p.names["route"] = append(p.names["route"], r.Settings.Name)
	}
	for _, t := range tablesOf(&b.config) {
		p.names["table"] = append(p.names["table"], t.Settings.Name)
	}
	if b.Test != nil {
		p.names["secret"] = slices.Clone(b.Test.UnusedSecrets)
	}
	for _, s := range b.program.Secrets {
		p.names["secret"] = append(p.names["secret"], s.Name)
	}
	for _, e := range endpointsOf(&b.config) {
		p.names["endpoint"] = setOf(append(p.names["endpoint"], e.name))
	}
	if len(file.Tests) == 0 {
		p.errorf(root.Key("tests"), `"tests" must list at least one test`)
	}
	p.answers(root, file.Decide, file.Enrich)
	p.known(root.Key("secrets"), "secret", slices.Sorted(maps.Keys(file.Secrets))...)
	p.known(root.Key("tables"), "table", slices.Sorted(maps.Keys(file.Tables))...)
	seen := map[yamljson.Scalar]bool{}
	for i := range file.Tests {
		t := &file.Tests[i]
		if t.Expect.Golden != "" { // its file must not change when a test is added above it
			t.ID = cmp.Or(t.ID, "test")
		}
		t.path, t.at, t.ID = path, root.Key("tests").Index(i), cmp.Or(t.ID, yamljson.Scalar(fmt.Sprint("test-", i+1)))
		if seen[t.Name] && t.Name != "" {
			p.errorf(t.at.Key("name"), "an earlier test is named %q too", t.Name)
		}
		seen[t.Name] = true
		p.test(t)
		p.known(t.at.Key("tables"), "table", slices.Sorted(maps.Keys(t.Tables))...)
		tables := givenRows{}
		maps.Copy(tables, file.Tables)
		maps.Copy(tables, t.Tables)
		t.Tables = tables
		decide := map[string][]string{}
		maps.Copy(decide, file.Decide)
		maps.Copy(decide, t.Decide)
		secrets := map[string]yamljson.Scalar{}
		maps.Copy(secrets, file.Secrets)
		maps.Copy(secrets, t.Secrets)
		t.Decide, t.Secrets, t.Enrich = decide, secrets, slices.Concat(t.Enrich, file.Enrich)
	}
	return file.Tests, errors.Join(p.errs...)
}

func (p *validator) answers(at yamljson.Place, decide map[string][]string, enrich []enrichment) {
	for _, route := range slices.Sorted(maps.Keys(decide)) {
		p.known(at.Key("decide"), "route", route)
		p.known(at.Key("decide", route), "destination", decide[route]...)
	}
	for i, e := range enrich {
		if e.URL == "" || (e.Answer == nil) == (e.Error == "") {
			p.errorf(at.Key("enrich").Index(i), `this needs "url", and one of "answer" and "error"`)
		}
	}
}

func (p *validator) test(t *testCase) {
	if t.Name == "" || t.Source == "" {
		p.errorf(t.at, `a test needs "name" and "source"`)
	} else {
		p.known(t.at.Key("source"), "source", t.Source)
	}
	t.body = bodyOf(t.Body)
	if t.File != "" {
		p.readBody(t)
	}
	p.known(t.at.Key("down"), "endpoint", t.Down...)
	p.answers(t.at, t.Decide, t.Enrich)
	p.known(t.at.Key("secrets"), "secret", slices.Sorted(maps.Keys(t.Secrets))...)

	e, at := &t.Expect, t.at.Key("expect")
	if e.Status != "" {
		p.known(at.Key("status"), "status", e.Status)
	}
	p.known(at.Key("to"), "destination", e.To...)
	p.known(at.Key("not_to"), "destination", e.NotTo...)
	p.known(at.Key("shadowed"), "destination", e.Shadowed...)
	p.known(at.Key("failed"), "destination", e.Failed...)
	for _, name := range slices.Sorted(maps.Keys(e.Routes)) {
		p.known(at.Key("routes"), "route", name)
		p.known(at.Key("routes", name, "to"), "destination", e.Routes[name].To...)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Delivered)) {
		p.known(at.Key("delivered"), "destination", name)
		if via := e.Delivered[name].Via; via != "" {
			p.known(at.Key("delivered", name, "via"), "endpoint", via)
		}
	}
}

func (p *validator) readBody(t *testCase) {
	if t.Body != nil {
		p.errorf(t.at.Key("file"), `give "body" or "file", not both`)
	}
	path := t.File
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(t.path), path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		p.errorf(t.at.Key("file"), "%v", err)
	}
	if t.body = value.TrimBOM(text); bytes.HasSuffix(t.body, []byte("\n")) {
		t.body = bytes.TrimSuffix(t.body[:len(t.body)-1], []byte("\r"))
	}
}
