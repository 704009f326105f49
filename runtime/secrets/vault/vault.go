// Package vault fetches secrets from the KV version 2 engine of HashiCorp Vault.
//
// It finds the server through the variables that Vault's own client reads. It
// neither logs in nor renews its token.
package vault

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/internal/secretref"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	timeLimit    = 30 * time.Second
	maxAnswer    = 32 << 20
	maxRedirects = 3
)

// Fetch returns the secret at a location, MOUNT/PATH#KEY. A value that is no
// string, or without KEY the whole secret, comes as JSON. Only one that does not
// exist gives [fs.ErrNotExist].
func Fetch(location string, getenv func(string) string) (string, error) {
	field, err := secretref.ParseVault(location)
	if err != nil {
		return "", err
	}
	data, err := read(field, getenv)
	if err != nil || field.Key == "" {
		return string(data), err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return "", errNotKV
	}
	raw, ok := values[field.Key]
	if !ok {
		return "", fs.ErrNotExist
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return text, nil
}

var errNotKV = errors.New("the answer is not that of a KV version 2 engine")

// An answer is what Vault says to a request for a secret or a mount.
type answer struct {
	status int
	isJSON bool
	Data   struct {
		Data json.RawMessage
		Path string
	}
	Errors []string
}

// missing tells a secret that does not exist from a path that no engine serves, which comes with errors.
func (a answer) missing() bool {
	return a.status == http.StatusNotFound && a.isJSON && len(a.Errors) == 0
}

func read(field secretref.VaultField, getenv func(string) string) (json.RawMessage, error) {
	a, err := ask(field.Mount+"/data/"+field.Path, getenv)
	if err == nil && !a.missing() && (a.status == http.StatusNotFound || a.status == http.StatusForbidden) {
		if mount, path, ok := findMount(field, getenv); ok {
			a, err = ask(mount+"data/"+path, getenv)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case a.missing():
		return nil, fs.ErrNotExist
	case a.status != http.StatusOK:
		reasons := strings.Join(strings.Fields(strings.Join(a.Errors, "; ")), " ")
		return nil, fmt.Errorf("the server answered %d: %s", a.status, cmp.Or(reasons, http.StatusText(a.status)))
	case !a.isJSON || a.Data.Data == nil:
		return nil, errNotKV
	}
	return a.Data.Data, nil
}

// findMount asks, as Vault's own client does, whether the name of the mount has
// more than one segment. That name ends in a slash.
func findMount(field secretref.VaultField, getenv func(string) string) (mount, path string, ok bool) {
	whole := field.Mount + "/" + field.Path
	a, err := ask("sys/internal/ui/mounts/"+whole, getenv)
	if err != nil || len(a.Data.Path) <= len(field.Mount+"/") {
		return "", "", false
	}
	path, ok = strings.CutPrefix(whole, a.Data.Path)
	return a.Data.Path, strings.TrimPrefix(path, "data/"), ok
}

func ask(path string, getenv func(string) string) (a answer, _ error) {
	resp, err := get(path, getenv)
	if err != nil {
		return a, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(&a)
	a.status, a.isJSON = resp.StatusCode, err == nil
	return a, nil
}

func get(path string, getenv func(string) string) (*http.Response, error) {
	address := getenv("VAULT_ADDR")
	if err := scalar.URL(address, []string{"https", "http"}); err != nil {
		return nil, fmt.Errorf("VAULT_ADDR %w", err)
	}
	config, err := tlsconf.Client(&settings.TLS{
		CAFile: getenv("VAULT_CACERT"), ServerName: getenv("VAULT_TLS_SERVER_NAME"),
		CertFile: getenv("VAULT_CLIENT_CERT"), KeyFile: getenv("VAULT_CLIENT_KEY"),
	})
	if err != nil {
		return nil, errors.New(err.Error()) // a missing file here is not a missing secret
	}
	target := url.URL{Path: "/v1/" + path}
	req, err := http.NewRequest(http.MethodGet, strings.TrimRight(address, "/")+target.EscapedPath(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("X-Vault-Request", "true")
	for header, name := range map[string]string{"X-Vault-Token": "VAULT_TOKEN", "X-Vault-Namespace": "VAULT_NAMESPACE"} {
		if text := strings.TrimSpace(getenv(name)); text != "" {
			req.Header.Set(header, text)
		}
	}
	client := http.Client{
		Timeout: timeLimit, CheckRedirect: checkRedirect,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true},
	}
	return client.Do(req)
}

// checkRedirect lets a standby server name the active one, but not send the token into the clear.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("redirected from https to http")
	}
	if len(via) > maxRedirects {
		return errors.New("too many redirects")
	}
	return nil
}
