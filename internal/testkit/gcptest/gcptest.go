// Package gcptest runs stand-ins for Google Cloud on loopback.
package gcptest

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

// Env returns variables that keep the SDK from the machine's own credentials and
// metadata server, and sets them until the test ends. Asking for metadata fails the test.
func Env(t testing.TB) map[string]string {
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the metadata server was asked for %s", r.URL)
		http.NotFound(w, r)
	}))
	t.Cleanup(metadata.Close)
	env := map[string]string{
		"GCE_METADATA_HOST": metadata.Listener.Addr().String(), "GOOGLE_APPLICATION_CREDENTIALS": t.TempDir() + "/absent.json",
		"PUBSUB_EMULATOR_HOST": "", "STORAGE_EMULATOR_HOST": "",
	}
	for name, text := range env {
		t.Setenv(name, text)
	}
	return env
}
