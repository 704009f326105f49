package drivertest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// Deliver makes one attempt to send body.
func Deliver(t *testing.T, d driver.Destination, body string) error {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	_, err := d.Send(ctx, Message(body))
	return err
}

// WantError checks the class and tags of err, as in "permanent [template]".
func WantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want %s", want)
	} else if e := driver.Classify(err); fmt.Sprint(e.Class, e.Tags) != want {
		t.Errorf("got %v %v (%v), want %s", e.Class, e.Tags, err, want)
	}
}

// WantRefusal is WantError for a receiver that refuses the relay itself, and takes only the tags.
func WantRefusal(t *testing.T, err error, tags string) {
	t.Helper()
	WantError(t, err, "permanent "+tags)
	if err != nil && !driver.Classify(err).Refusal {
		t.Errorf("%v is held against the message", err)
	}
}

// AwaitHealth waits until the health of s has want in it, which is "<nil>" if all is well.
func AwaitHealth(t *testing.T, s driver.Source, want string) {
	t.Helper()
	testkit.Eventually(t, "the health "+want, func() bool { return strings.Contains(fmt.Sprint(s.(driver.Reporter).Health()), want) })
}
