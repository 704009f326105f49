package workbench

import (
	"context"
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A trial is the world around the relay of one test.
type trial struct {
	*testCase
	mu           sync.Mutex
	received     map[string][]*message.Message // by destination
	sent         []string                      // each delivery, as a golden file has it
	shadows      []string
	filterErrors []string
	failures     []string
	response     *auth.Response // of the listener itself
}

func (t *trial) failf(at yamljson.Place, format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures = append(t.failures, at.Errorf(format, args...).Error())
}

// forgetEarlier drops what has arrived so far, so that the checks see only the test's own message.
func (t *trial) forgetEarlier() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.received)
	t.filterErrors, t.sent = nil, nil
}

// standIns is a change that replaces every driver, and the routers of each route that the test decides.
func (t *trial) standIns(c *relay.Config) {
	members := map[string]map[string]settings.Driver{} // each is rendered, as the choice among them may be chance
	for _, e := range endpointsOf(c) {
		if members[e.owner] == nil {
			members[e.owner] = map[string]settings.Driver{}
		}
		members[e.owner][e.name] = keysOf(*e.driver)
		*e.driver = standIn(func(m *message.Message) error {
			if slices.Contains(t.Down, e.owner) || slices.Contains(t.Down, e.name) {
				return errors.New("it is down in this test")
			}
			t.mu.Lock()
			defer t.mu.Unlock()
			t.received[e.owner] = append(t.received[e.owner], m.Clone())
			if t.Expect.Golden == "" || e.owner == deadLetter || e.owner == "" {
				return nil
			}
			for name, keys := range members[e.owner] {
				t.sent = append(t.sent, describeSent(name, render(keys, m)))
			}
			return nil
		})
	}
	for _, d := range c.Destinations {
		if d.Settings.Shadow {
			t.shadows = append(t.shadows, d.Settings.Name)
		}
	}
	for i, r := range c.Routes {
		if to, ok := t.Decide[r.Settings.Name]; ok {
			decided := router.Static(to...)
			decided.Type = "test"
			c.Routes[i].Routers = []router.Router{decided}
		}
	}
}

func (t *trial) enrich(url string) ([]byte, error) {
	for _, e := range t.Enrich {
		switch {
		case !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(e.URL), `\*`, ".*") + "$").MatchString(url):
		case e.Error != "":
			return nil, errors.New(e.Error)
		default:
			return e.Answer, nil
		}
	}
	t.failf(t.at, "enrich called %s, which no entry of \"enrich\" answers", url)
	return nil, errors.New("the test has no answer")
}

// A filterLog picks out of the log the errors of filters that kept or dropped
// their message, since a report does not have them all.
type filterLog struct {
	slog.Handler
	trial *trial
}

func (filterLog) Enabled(context.Context, slog.Level) bool { return true }
func (l filterLog) WithAttrs([]slog.Attr) slog.Handler     { return l }

func (l filterLog) Handle(_ context.Context, r slog.Record) error {
	attrs := map[string]string{}
	for a := range r.Attrs {
		attrs[a.Key] = a.Value.String()
	}
	if action := attrs["action"]; action == "keep" || action == "drop" {
		l.trial.mu.Lock()
		defer l.trial.mu.Unlock()
		l.trial.filterErrors = append(l.trial.filterErrors, attrs["error"])
	}
	return nil
}
