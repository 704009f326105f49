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
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test spends it.
const Patience = 30 * time.Second

// Eventually waits until holds returns true, and ends the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", Patience, what)
		}
	}
}

// Need returns the path of a program. If it is missing the test is skipped, or
// fails when HIKYAKUC_REQUIRE_TOOLS is set.
func Need(t testing.TB, program, debianPackage string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		stop := t.Skipf
		if os.Getenv("HIKYAKUC_REQUIRE_TOOLS") != "" {
			stop = t.Fatalf
		}
		stop("%s is not on PATH; install the package %s", program, debianPackage)
	}
	return path
}

// Lines returns the whole lines of text, without their newlines.
func Lines(text string) []string {
	lines := strings.Split(text, "\n")
	return lines[:len(lines)-1]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FreeAddress returns a loopback address that nothing listened on a moment ago.
func FreeAddress(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	return l.Addr().String()
}
