package workbench

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A tracer notes what a relay of stand-ins does with messages, for hikyakuc to compare with another's.
type tracer struct {
	mu      sync.Mutex
	byID    map[string]map[string]string
	current string // the id of the message in hand; a shadow's may be older
}

// note adds a fact about a message. Several on one subject are kept sorted, as their order is chance.
func (t *tracer) note(id, subject, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	facts := t.byID[cmp.Or(id, t.current)]
	if earlier, ok := facts[subject]; ok {
		text = strings.Join(slices.Sorted(slices.Values(append(strings.Split(earlier, separator), text))), separator)
	}
	facts[subject] = text
}

const separator = "\n(and)\n"

const samplePrefix = "sample-"

// sampleOf returns the id of the sample that a message came from. For a part, it also returns its index in each split, as "[2][0]".
func sampleOf(id string) (sample, part string) {
	line, indexes, isPart := strings.Cut(strings.TrimPrefix(id, samplePrefix), "-")
	if !isPart {
		return id, ""
	}
	return samplePrefix + line, "[" + strings.ReplaceAll(indexes, "-", "][") + "]"
}

var specLine = regexp.MustCompile(` \([^()]+:\d+\)$`)

// failure words an error without its place in the spec, since a step that only moved is no change.
func failure(text string) string { return "failed: " + specLine.ReplaceAllString(text, "") }

func (b *bench) trace(ctx context.Context, o *order.Trace) error {
	input, err := io.ReadAll(os.Stdin)
	if err == nil {
		err = b.inspect()
	}
	if err != nil {
		return err
	}
	if o.Source != "" {
		if _, err := theOne("--source", o.Source, "source", b.sources()); err != nil {
			return err
		}
	}
	t := &tracer{byID: map[string]map[string]string{}}
	options := relay.OfflineOptions{Needs: relay.NeedsNothing, Intercept: func(ctx context.Context) context.Context {
		return model.WithEnrichInterceptor(ctx, func(url string) ([]byte, error) {
			t.note("", "enrich", url)
			return []byte("{}"), nil
		})
	}}
	if slices.ContainsFunc(b.config.Routes, usesModel) {
		options.Needs = relay.NeedsModels
	}
	r, err := b.openWith(options, memoryStores, noWaits, noQueries, t.standIns)
	if err != nil {
		return err
	}
	all, n := []order.Facts{}, 0
	for line := range bytes.Lines(value.TrimBOM(input)) {
		if n, line = n+1, bytes.TrimRight(line, "\r\n"); len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		facts := order.Facts{Line: n, Of: map[string]string{}}
		m, sources, err := b.sampleOn(line, n, o)
		if err != nil {
			return fmt.Errorf("--messages: line %d: %w", n, err)
		}
		t.mu.Lock()
		t.current, t.byID[m.ID()] = m.ID(), facts.Of
		t.mu.Unlock()
		for _, source := range sources {
			t.route(ctx, r, source, m.Clone())
		}
		all = append(all, facts)
	}
	if err := r.Close(); err != nil {
		return err
	}
	return b.show(r, all, nil)
}

// sampleOn returns the message on line n, and the sources that it is to come from.
func (b *bench) sampleOn(line []byte, n int, o *order.Trace) (m *message.Message, sources []string, err error) {
	if o.Envelopes {
		if m, err = message.ParseWire(line); err != nil {
			return nil, nil, err
		}
	} else {
		m = message.New(line)
		setType(m, "")
		m.ReceivedAt = o.Now
	}
	m.SetID(fmt.Sprint(samplePrefix, n))
	if source := cmp.Or(o.Source, m.Source); source != "" {
		return m, []string{source}, nil
	}
	return m, b.sources(), nil
}

func (t *tracer) route(ctx context.Context, r relay.OfflineRelay, source string, m *message.Message) {
	rep, err := r.Route(ctx, source, "", m)
	if err != nil {
		t.note("", "outcome from "+source, err.Error())
		return
	}
	t.note("", "outcome from "+source, rep.Status)
	for _, route := range rep.Routes {
		if route.Error != "" {
			t.note("", "route "+route.Route, failure(route.Error))
		} else if route.Decision != nil {
			t.note("", "route "+route.Route, "to "+strings.Join(setOf(route.Decision.Destinations), ", "))
		}
	}
}

// standIns is a change that notes what each destination would send. Every member
// of a group is rendered, as the choice among them may be chance.
func (t *tracer) standIns(c *relay.Config) {
	all, keys := endpointsOf(c), map[string]map[string]settings.Driver{}
	for _, e := range all {
		if keys[e.owner] == nil {
			keys[e.owner] = map[string]settings.Driver{}
		}
		keys[e.owner][e.name] = keysOf(*e.driver)
		if keys[e.owner][e.name] == nil {
			fmt.Fprintf(os.Stderr, "warning: the templates of destination %q are not compared\n", e.name)
		}
		*e.driver = standIn(func(m *message.Message) error {
			if e.owner == "" || e.owner == deadLetter {
				return nil
			}
			sample, part := sampleOf(m.ID())
			for name, k := range keys[e.owner] {
				for subject, text := range render(k, m) {
					t.note(sample, name+part+" "+subject, text)
				}
			}
			return nil
		})
	}
}

// keysOf returns what a driver was made from, or nil if it does not say.
func keysOf(d driver.Destination) settings.Driver {
	if keyed, ok := d.(driver.Keyed); ok {
		return keyed.Keys()
	}
	return nil
}

// render returns the parts of m as an endpoint with these keys would send them.
func render(keys settings.Driver, m *message.Message) map[string]string {
	parts := map[string]string{"body": string(m.Body()), "content type": m.ContentType()}
	for _, f := range m.Header {
		parts["headers."+f.Name] += f.Value
	}
	for _, a := range m.Attributes {
		parts["attributes."+a.Key] = jsonText(a.Value.Any())
	}
	if keys != nil {
		renderKeys(parts, "", reflect.ValueOf(keys).Elem(), m)
	}
	for subject, text := range parts {
		if !utf8.ValidString(text) {
			parts[subject] = strconv.Quote(text)
		}
	}
	return parts
}

// renderKeys adds each template in v, and the method and format that say how they are sent.
func renderKeys(parts map[string]string, key string, v reflect.Value, m *message.Message) {
	switch x := v.Interface().(type) {
	case settings.Template:
		if text, err := x.Render(m); err != nil {
			parts[key] = failure(err.Error())
		} else if x.IsSet() {
			parts[key] = strings.Clone(text)
		}
	case settings.Map[settings.Template]:
		for _, entry := range x {
			renderKeys(parts, key+"."+entry.Name, reflect.ValueOf(entry.Value), m)
		}
	case string:
		if x != "" && (key == "method" || key == "format") {
			parts[key] = x
		}
	default:
		if v.Kind() != reflect.Struct {
			return
		}
		for f, field := range v.Fields() {
			if name, _, _ := strings.Cut(f.Tag.Get("key"), ","); f.IsExported() {
				renderKeys(parts, strings.Trim(key+"."+name, "."), field, m)
			}
		}
	}
}
