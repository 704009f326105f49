package vault

import (
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyWhatIsAbsentCountsAsMissing(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		code, body := http.StatusNotFound, `{"errors":[]}`
		switch path := strings.TrimPrefix(r.URL.Path, "/v1/kv/data/"); {
		case r.Header.Get("X-Vault-Token") != "token" || r.Header.Get("X-Vault-Namespace") != "team" || path == "closed":
			code, body = http.StatusForbidden, `{"errors":["permission denied"]}`
		case path == "a b/c":
			code, body = http.StatusOK, `{"data":{"data":{"text":"a\"b","number":9007199254740993}}}`
		case strings.HasPrefix(path, "/v1/sys/internal/ui/mounts/team/kv/"):
			code, body = http.StatusOK, `{"data":{"path":"team/kv/","type":"kv"}}`
		case path == "/v1/team/kv/data/app":
			code, body = http.StatusOK, `{"data":{"data":{"text":"nested"}}}`
		case strings.HasPrefix(path, "/v1/") && !strings.HasPrefix(path, "/v1/team/kv/"):
			body = `{"errors":["no handler for route"]}`
		case path == "elsewhere":
			body = "no such page"
		case path == "clear":
			w.Header().Set("Location", "http://"+r.Host)
			code = http.StatusTemporaryRedirect
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"VAULT_ADDR": server.URL + "/", "VAULT_TOKEN": "token\n", "VAULT_NAMESPACE": "team", "VAULT_CACERT": ca}
	check := func(location, want string) {
		t.Helper()
		got, err := Fetch(location, func(name string) string { return env[name] })
		if errors.Is(err, fs.ErrNotExist) {
			got = "missing"
		} else if err != nil && strings.Contains(err.Error(), want) {
			return
		}
		if got != want {
			t.Errorf("%s: got %q, %v; want %q", location, got, err, want)
		}
	}
	check("kv/a b/c#text", `a"b`)
	check("kv/data/a b/c#number", "9007199254740993")
	check("kv/a b/c", `{"text":"a\"b","number":9007199254740993}`)
	check("kv/a b/c#other", "missing")
	check("kv/other#text", "missing")
	check("team/kv/app#text", "nested")
	check("team/kv/data/app#text", "nested")
	check("team/kv/other#text", "missing")
	check("wrong/app#text", "404: no handler for route")
	check("kv/closed#text", "403: permission denied")
	check("kv/elsewhere#text", "404: Not Found")
	check("kv/clear#text", "from https to http")
	env["VAULT_CACERT"] += ".absent"
	check("kv/a b/c#text", "ca.pem.absent")
	delete(env, "VAULT_ADDR")
	check("kv/a b/c#text", "VAULT_ADDR must be a URL")
}
