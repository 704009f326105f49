package learned

import (
	"log/slog"
	"os"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestADecisionAllocatesNothing(t *testing.T) {
	weights, err := os.ReadFile("../../internal/classifier/testdata/v1.weights")
	testkit.Must(t, err)
	r := Router(Config{Weights: weights})
	testkit.Must(t, r.Open((&host.Relay{Logger: slog.New(slog.DiscardHandler), Registry: metric.Off}).Part("route", "triage")))
	var arena message.Arena
	body, ctx := []byte("my parcel is late today"), t.Context()
	allocations := testing.AllocsPerRun(100, func() {
		arena.Reset()
		if d, _ := r.Decide(ctx, arena.New(body)); len(d.To) != 1 || d.To[0] != "shipping" {
			t.Fatalf("got %+v", d)
		}
	})
	if allocations > 0 && !testkit.Race {
		t.Errorf("a decision makes %v allocations", allocations)
	}
}
