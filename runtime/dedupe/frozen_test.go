package dedupe

import (
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

// The fixture is the buffer of a relay whose source "in" kept the key "kept" for a century. No command rewrites it.
func TestKeysInABufferOfFormat3Open(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS("testdata/format3")))
	disk, err := segment.Open(dir, segment.Options{Report: func(err error) { t.Error(err) }})
	testkit.Must(t, err)
	defer disk.Close()
	store := memory.New()
	r := &host.Relay{Logger: slog.New(slog.DiscardHandler), Registry: metric.Off, Work: t.Context(), Store: func(string) stores.Store { return store }}
	for key, want := range map[string]error{"kept": relay.ErrRepeat, "other": nil} {
		d := New(settings.Dedupe{Key: settings.Template{Text: key}, TTL: time.Minute})
		testkit.Must(t, d.Open(r.Part("source", "in"), disk, false))
		if _, err := d.Claim(t.Context(), message.New(nil), 0); !errors.Is(err, want) {
			t.Errorf("%s gives %v", key, err)
		}
	}
}
