// Package testkit has the helpers that any test may need. The packages below it
// run servers on loopback, and relays.
package testkit

import (
	"compress/gzip"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test spends it.
const Patience = 30 * time.Second

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contains fails the test for each of parts that text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in %s", part, text)
		}
	}
}

// Eventually waits until holds returns true, and ends the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", Patience, what)
		}
	}
}

// Need returns the path of a program, which is at one of the paths in elsewhere if it is not on
// PATH. If it is missing the test is skipped, or fails when HIKYAKUC_REQUIRE_TOOLS is set.
func Need(t testing.TB, program, debianPackage string, elsewhere ...string) string {
	t.Helper()
	for _, name := range append([]string{program}, elsewhere...) {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	stop := t.Skipf
	if os.Getenv("HIKYAKUC_REQUIRE_TOOLS") != "" {
		stop = t.Fatalf
	}
	stop("%s is missing; install the package %s", program, debianPackage)
	return ""
}

// FreePort returns a port of loopback that nothing listened on a moment ago.
func FreePort(t testing.TB) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

// Number returns the value of an environment variable such as HIKYAKUC_SEED, or fallback if it is not set.
func Number(t testing.TB, variable string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

// Gzip returns text compressed.
func Gzip(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // a builder takes all
	_ = w.Close()
	return out.String()
}
