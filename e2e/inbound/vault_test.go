package inbound

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const rootToken = "root-token"

// startVault returns the URL of a development server, and a function that ends it.
func startVault(t *testing.T) (url string, stop func()) {
	address, home := rig.FreeAddress(t), t.TempDir()
	cmd := exec.Command(testkit.Need(t, "vault", "vault (from conda-forge)"), "server", "-dev", "-dev-no-store-token",
		"-dev-root-token-id="+rootToken, "-dev-listen-address="+address)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home}
	testkit.Must(t, cmd.Start())
	stop = func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	return "http://" + address, stop
}

func TestSecretsComeFromVault(t *testing.T) {
	t.Parallel()
	url, stopVault := startVault(t)
	store := func(key, secret string) {
		body, err := json.Marshal(map[string]map[string]string{"data": {key: secret}})
		testkit.Must(t, err)
		testkit.Eventually(t, "Vault to take a secret", func() bool {
			a, _ := rig.Do(http.MethodPost, url+"/v1/secret/data/relay", strings.NewReader(string(body)), "X-Vault-Token", rootToken)
			return a.Code == http.StatusOK
		})
	}
	d, o := prepare(t)
	delete(o.Files, "hook")
	refused := func(token string, status int, why string) {
		t.Helper()
		o.Env["VAULT_ADDR"], o.Env["VAULT_TOKEN"] = url, token
		if r := rig.Build(t, spec).Run(t, o); r.Status != status || !strings.Contains(r.Stderr, why) || strings.Contains(r.Stderr, token) {
			t.Errorf("status %d: %s; want %d: %s", r.Status, r.Stderr, status, why)
		}
	}
	store("other", "x")
	refused("wrong-token", 3, "permission denied")
	refused(rootToken, 2, "missing or empty in file://hook and vault://secret/relay#hook")

	store("hook", hookSecret)
	d.start(o)
	code := func(secret string) int { return d.post("/signed", "x", "X-Signature", signature(secret, "x")).Code }
	equal(t, "the first secret", code(hookSecret), 200)
	store("hook", "next")
	d.reload("ok", 1, nil)
	equal(t, "the first secret", code(hookSecret), 401)
	stopVault()
	d.reload("invalid", 1, nil)
	equal(t, "the next secret, with Vault gone", code("next"), 200)
}
