// Package rig builds relays from specs and runs them, for tests.
//
// A test package calls [Main] from TestMain. Its specs listen on 127.0.0.1:0,
// and either disable the admin API or give it that address too. Linking takes a
// second or two, so tests should share a spec and vary it through {{env.X}}.
//
// With HIKYAKUC_RACE set, relays are built with the race detector, and a race
// fails the test that ran the relay.
package rig

import (
	"strconv"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// Patience bounds every wait. Only a failing test spends it.
const Patience = testkit.Patience

// Lines returns the whole lines of text, without their newlines.
func Lines(text string) []string {
	lines := strings.Split(text, "\n")
	return lines[:len(lines)-1]
}

// FreeAddress returns a loopback address that nothing listened on a moment ago.
func FreeAddress(t testing.TB) string {
	t.Helper()
	return "127.0.0.1:" + strconv.Itoa(testkit.FreePort(t))
}
