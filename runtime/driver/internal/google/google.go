// Package google is what the drivers of Google Cloud share. It links no service's client.
package google

import (
	"fmt"
	"net/http"
	"os"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// tokenLimit bounds a request for a token.
const tokenLimit = 30 * time.Second

// HasKey reports whether the spec gives credentials.
func HasKey(keys settings.GCP) bool { return keys.CredentialsFile != "" || keys.CredentialsJSON != "" }

// Credentials loads the spec's key, or else finds Application Default Credentials.
// Only the last resort of that search contacts anything: the metadata server.
func Credentials(keys settings.GCP) (*auth.Credentials, error) {
	// A connection that was kept from one token to the next could be dead.
	client := &http.Client{Timeout: tokenLimit, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	options := &credentials.DetectOptions{Client: client, Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"}}
	if !HasKey(keys) {
		return credentials.DetectDefault(options)
	}
	name, key := "gcp.credentials_json", []byte(keys.CredentialsJSON)
	if keys.CredentialsFile != "" {
		var err error
		name = "gcp.credentials_file"
		if key, err = os.ReadFile(keys.CredentialsFile); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	found, err := credentials.NewCredentialsFromJSON(credentials.ServiceAccount, value.TrimBOM(key), options)
	if err != nil {
		return nil, fmt.Errorf("%s is not the JSON key of a service account: %w", name, err)
	}
	return found, nil
}
