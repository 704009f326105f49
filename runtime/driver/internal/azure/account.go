// Package azure is what the drivers of Service Bus and Event Hubs share. It links the client of neither.
package azure

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// CallLimit bounds a request of a source, other than a wait for messages.
	CallLimit = 30 * time.Second
	// NoRetries is the MaxRetries that leaves retrying to the relay.
	NoRetries = -1

	closeLimit = 2 * time.Second
)

// A Login makes the credential for a namespace, and contacts nothing.
type Login func(settings.Azure) (azcore.TokenCredential, error)

// An Account is a way into a namespace: a connection string, or else a credential.
type Account struct {
	Host             string
	ConnectionString string
	Credential       azcore.TokenCredential
}

// NewAccount calls login only if keys have no connection string.
func NewAccount(keys settings.Azure, login Login) (a Account, err error) {
	a = Account{Host: Host(keys), ConnectionString: strings.TrimSpace(keys.ConnectionString)}
	switch {
	case a.Host == "" && keys.ConnectionString != "":
		err = errors.New("connection_string lacks Endpoint=sb://HOST")
	case a.Host == "" || strings.Contains(a.Host, "/"):
		err = errors.New("namespace must be a host alone, as in NAME.servicebus.windows.net")
	case a.ConnectionString == "":
		a.Credential, err = login(keys)
	}
	if err != nil {
		return a, fmt.Errorf("azure: %w", err)
	}
	return a, nil
}

// BadConnectionString names the key in an error of the SDK's parser.
func BadConnectionString(err error) error { return fmt.Errorf("azure: connection_string: %w", err) }

var endpoint = regexp.MustCompile(`(?i)(?:^\s*|;)Endpoint=\w+://([^/;\s]+)`)

// Host returns that of the namespace, which is no secret.
func Host(keys settings.Azure) string {
	if match := endpoint.FindStringSubmatch(keys.ConnectionString); match != nil {
		return match[1]
	}
	return keys.Namespace
}

// Disconnect closes a client or a link, and does not wait long for a server that has gone.
func Disconnect(c interface{ Close(context.Context) error }) {
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	_, _ = connection.Detach(ctx, func() (struct{}, error) { return struct{}{}, c.Close(ctx) }) // it is given up either way
}
