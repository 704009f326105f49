package relay

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// A late destination looks at a message only once it is told to, and then passes on its wire form.
type late struct {
	now  chan struct{}
	seen chan string
}

func newLate() late { return late{make(chan struct{}), make(chan string, 16)} }

func (late) Open(*driver.Host) error { return nil }
func (late) Close() error            { return nil }

func (d late) Send(_ context.Context, m *message.Message) (*driver.Reply, error) {
	<-d.now
	wire, err := message.AppendWire(nil, m)
	d.seen <- string(wire)
	return nil, err
}

// openSource opens routes from the source "in" to out, which also takes the dead letters.
func openSource(t *testing.T, by message.Switch, out late, routes ...Route) *source {
	for i := range routes {
		routes[i].Settings.Name, routes[i].Settings.From = string(rune('a'+i)), []string{"in"}
	}
	r := newRelay("test", Config{
		Sources:      []Source{{Settings: settings.Source{Name: "in"}, Switch: by}},
		Destinations: []Destination{{Settings: settings.Destination{Name: "out"}, Driver: out}},
		DeadLetter:   DeadLetter{Driver: out},
		Routes:       routes,
	}, slog.New(slog.DiscardHandler), new(secret.Masker))
	if err := r.openRoutes(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.cancelAll)
	return r.sources[0]
}

func TestSwitchSparesConditions(t *testing.T) {
	var asked []int
	condition := func(i int) message.Condition {
		return func(*message.Message) (bool, error) {
			asked = append(asked, i)
			return false, nil
		}
	}
	by := func(m *message.Message) ([]int, bool) { return []int{1}, len(m.Body()) > 0 }
	s := openSource(t, by, newLate(), Route{Filter: condition(0)}, Route{Filter: condition(1)}, Route{Filter: condition(2)})
	rules := []router.Rule{{When: condition(0)}, {When: condition(1)}, {When: condition(2)}}
	for way, route := range map[string]func(body []byte){
		"offer": func(body []byte) { _ = driver.Offer(s, message.New(body), nil) },
		"ahead": func(body []byte) { s.Route(&driver.Batch{Messages: []*message.Message{message.New(body)}}) },
		"rules": func(body []byte) { _, _ = router.FirstMatch(rules, by).Decide(t.Context(), message.New(body)) },
	} {
		asked = nil
		route([]byte("x"))
		route(nil)
		if !slices.Equal(asked, []int{1, 0, 1, 2}) {
			t.Errorf("%s: asked %v", way, asked)
		}
	}
}

func TestArenaIsFreeOnceOfferReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		offerFromAnArena(t)
		time.Sleep(time.Minute) // idle workers end, which the simulation's clock could not use
	})
}

func offerFromAnArena(t *testing.T) {
	echo := func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Body()...), nil }
	fail := func(dst []byte, _ *message.Message) ([]byte, error) { return dst, errors.New("no") }
	edits := []transform.Step{transform.Template(echo, "text/plain"), transform.Headers(nil, []transform.HeaderValue{{Name: "X-Body", Value: echo}}, nil)}
	waits := transform.Step{Waits: true, Apply: func(context.Context, *message.Message) error { return nil }}
	to, out := []router.Router{router.FirstMatch(nil, nil, "out")}, newLate()
	routes := []Route{
		{Routers: to},
		{Routers: to, Transforms: edits},
		{Routers: to, SecretTransforms: edits},
		{Routers: to, Transforms: append([]transform.Step{waits}, edits...)},
		{Routers: to, Transforms: []transform.Step{transform.Template(fail, "")}},
	}
	s, bodies := openSource(t, nil, out, routes...), []string{"111", "222", "333"}
	var arena message.Arena
	for _, body := range bodies {
		arena.Reset()
		m := arena.New(append(arena.Bytes(len(body))[:0], body...))
		m.SetID(body)
		m.SetHeader("X-Sent", body)
		if err := driver.Offer(s, m, nil); err != nil {
			t.Fatal(err)
		}
	}
	close(out.now)
	counts := map[string]int{}
	for range len(bodies) * len(routes) {
		m, err := message.ParseWire([]byte(<-out.seen))
		if err != nil {
			t.Fatal(err)
		}
		counts[m.ID()]++
		if m.BodyText() != m.ID() || m.Header.Get("X-Sent") != m.ID() || !strings.HasPrefix(m.ID(), m.Header.Get("X-Body")) {
			t.Errorf("message %s has %s and %v", m.ID(), m.Body(), m.Header)
		}
	}
	for _, body := range bodies {
		if counts[body] != len(routes) {
			t.Errorf("got %v", counts)
		}
	}
}
