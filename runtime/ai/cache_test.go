package ai

import (
	"os"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

// No command rewrites the fixture.
func TestACachedDecisionOfVersion1OpensAndIsWrittenAlike(t *testing.T) {
	fixture, err := os.ReadFile("testdata/cached-v1.json")
	testkit.Must(t, err)
	h := &host.Host{Relay: &host.Relay{Declared: func(name string) bool { return name == "shipping" }}}
	c := &cache{settings: settings.Cache{TTL: time.Hour}, store: memory.New(), host: h}
	testkit.Must(t, c.store.Set(t.Context(), "old", fixture, time.Hour))
	var d decision.Detail
	if !c.load(t.Context(), "old", &d) {
		t.Fatal("it is a miss")
	}
	c.save(t.Context(), "new", &d)
	if text, _, err := c.store.Get(t.Context(), "new"); string(text) != string(fixture) {
		t.Errorf("it is written as %s, with %v", text, err)
	}
}
