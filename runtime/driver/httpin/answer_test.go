package httpin

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// These are the answers that a built relay gives only after a long wait or a broken disk.
func TestRareAnswers(t *testing.T) {
	plain, accepted := promise{}, promise{accepted: true}
	for _, c := range []struct {
		answer
		code               int
		status, retryAfter string
	}{
		{plain.overdue("id", true), 202, "pending", ""},
		{plain.overdue("id", false), 503, "pending", "5"},
		{accepted.overdue("id", false), 503, "busy", "1"},
		{plain.answer("id", driver.Outcome{Status: driver.Failed}), 503, "failed", "5"},
		{accepted.answer("id", driver.Outcome{Status: driver.Failed}), 503, "failed", "1"},
		{promise{replier: "api"}.answer("id", driver.Outcome{Status: driver.Delivered, Accepted: true}), 202, "accepted", ""},
	} {
		if c.Code != c.code || !strings.Contains(string(c.Body), `"status":"`+c.status) || c.Header.Get("Retry-After") != c.retryAfter {
			t.Errorf("got %d %v %s; want %d %s", c.Code, c.Header, c.Body, c.code, c.status)
		}
	}
}

func TestOnlyAMessageOnDiskIsPromised(t *testing.T) {
	for _, c := range []struct {
		onDisk, diskWillDo bool
		want               int32
	}{{false, true, refused}, {true, true, promised}, {true, false, refused}} {
		w := newWaiter()
		if c.onDisk {
			w.Stored()
		}
		_, got := w.wait(0, c.diskWillDo)
		if sendsAgain := w.Settle(driver.Outcome{Status: driver.Failed}); got != c.want || sendsAgain != (c.want == refused) {
			t.Errorf("%+v: got %d, and the sender sends again: %t", c, got, sendsAgain)
		}
	}
}
