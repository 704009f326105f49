// Package e2e tests the runtime on built relays.
package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// An envelope is a message in wire form.
type envelope struct {
	ID, Source, Protocol, Subject string

	Headers     map[string][]string
	ContentType string `json:"content_type"`
	Body        json.RawMessage
	BodyText    string    `json:"body_text"`
	ReceivedAt  time.Time `json:"received_at"`
	Attributes  struct {
		Line        int
		FilterError string `json:"transform.filter_error"`
		SchemaError string `json:"schema.error"`
		Method      string `json:"http.method"`
		Query       string `json:"http.query"`
		DLQ         deadLetter
	}
}

func (e envelope) text() string { return string(e.Body) + e.BodyText }

// A deadLetter is the attribute dlq.
type deadLetter struct {
	At                                       time.Time
	Relay, Route, Destination, Reason, Error string
	Attempts                                 int
	Hops                                     []hop
}

type hop struct {
	Destination, Outcome string
	Attempts             int
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}

func envelopes(t *testing.T, text string) (all []envelope) {
	t.Helper()
	for _, line := range rig.Lines(text) {
		all = append(all, decode[envelope](t, line))
	}
	return all
}

func only[T any](t *testing.T, items []T) T {
	t.Helper()
	if len(items) != 1 {
		t.Fatalf("got %d items, want one: %.2000s", len(items), fmt.Sprint(items))
	}
	return items[0]
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func contains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.2000s", what, part, text)
		}
	}
}

// answered checks a listener's answer, and returns the id in it.
func answered(t *testing.T, a rig.Answer, code int, status string) string {
	t.Helper()
	body := decode[struct{ ID, Status string }](t, a.Body)
	if a.Code != code || body.Status != status {
		t.Errorf("answered %d %s, want %d %s", a.Code, a.Body, code, status)
	}
	return body.ID
}

func merged(defaults, env rig.Env) rig.Env {
	maps.Copy(defaults, env)
	return defaults
}

// numbered returns n lines of JSON, each with its index.
func numbered(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "{\"n\":%d}\n", i)
	}
	return b.String()
}

// gate returns a reply that is held until open is called.
func gate() (held rig.Reply, open func()) {
	c := make(chan struct{})
	return rig.Reply{After: c}, func() { close(c) }
}

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }
