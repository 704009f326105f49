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

func read(field secretref.VaultField, getenv func(string) string) (json.RawMessage, error) {
	resp, err := get(field, getenv)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var answer struct {
		Data   struct{ Data json.RawMessage }
		Errors []string
	}
	err = json.NewDecoder(io.LimitReader(resp.Body, maxAnswer)).Decode(&answer)
	switch {
	case resp.StatusCode == http.StatusNotFound && err == nil: // without JSON, it is not Vault that says so
		return nil, fs.ErrNotExist
	case resp.StatusCode != http.StatusOK:
		reasons := strings.Join(strings.Fields(strings.Join(answer.Errors, "; ")), " ")
		return nil, fmt.Errorf("the server answered %d: %s", resp.StatusCode, cmp.Or(reasons, http.StatusText(resp.StatusCode)))
	case err != nil || answer.Data.Data == nil:
		return nil, errNotKV
	}
	return answer.Data.Data, nil
}

func get(field secretref.VaultField, getenv func(string) string) (*http.Response, error) {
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
	path := url.URL{Path: "/v1/" + field.Mount + "/data/" + field.Path}
	req, err := http.NewRequest(http.MethodGet, strings.TrimRight(address, "/")+path.EscapedPath(), nil)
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
