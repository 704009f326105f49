package workbench

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

func TestFindingHasWhatTheServiceSaid(t *testing.T) {
	e := &checker{Doctor: &order.Doctor{Timeout: time.Minute}}
	e.check(t.Context(), "source", "drops", func(context.Context) (string, error) {
		return "", &driver.Error{Err: errors.New("status 403"), Detail: "no storage.objects.list access"}
	})
	e.running.Wait()
	if got := e.findings[0]; got.OK || got.Detail != "status 403: no storage.objects.list access" {
		t.Errorf("the finding is %+v", got)
	}
}
