package send

import (
	"testing"
	"testing/synctest"

	"github.com/hikyakuc/hikyakuc/internal/window"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

func TestRefusedRetriesCostASharedBudgetNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, allowed := memory.New(), 0
		var replicas [2]*budget
		for i := range replicas {
			replicas[i] = &budget{settings: settings.RetryBudget{Ratio: 0.2}, store: store, tries: window.New(budgetWindow)}
		}
		for range 100 {
			replicas[0].countFirstTries(t.Context(), 1)
			if replicas[1].spend(t.Context()) {
				allowed++
			}
		}
		if allowed != 20 {
			t.Errorf("100 first tries earned %d retries, want 20", allowed)
		}
	})
}
