package entra

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const authority = "https://127.0.0.1/"

// A directory answers the SDK's requests in process, so none reaches a network.
type directory struct{ down bool }

func (d directory) Do(r *http.Request) (*http.Response, error) {
	const tenant = authority + "shop"
	status, body := http.StatusOK, fmt.Sprintf(`{"tenant_discovery_endpoint":"%[1]s/v2.0/.well-known/openid-configuration",`+
		`"issuer":"%[1]s/v2.0","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token"}`, tenant)
	switch {
	case d.down:
		return nil, errors.New("no route")
	case r.Method == http.MethodGet && strings.Contains(r.URL.String(), "shop"):
	case r.FormValue("client_id") == "relay" && r.FormValue("client_secret") == "private":
		body = `{"access_token":"granted","expires_in":3600}`
	default:
		status, body = http.StatusUnauthorized, `{"error":"invalid_client"}`
	}
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
}

func TestClientSecret(t *testing.T) {
	signIn := func(d directory, tenant, client, secret string) (string, error) {
		c, err := newCredential(settings.Azure{TenantID: tenant, ClientID: client, ClientSecret: secret}, azcore.ClientOptions{
			Transport: d, Retry: policy.RetryOptions{MaxRetries: -1}, Cloud: cloud.Configuration{ActiveDirectoryAuthorityHost: authority},
		})
		if err != nil {
			t.Fatal(err)
		}
		token, err := c.GetToken(t.Context(), policy.TokenRequestOptions{Scopes: []string{"scope"}})
		return token.Token, azure.Service("servicebus").Error(err)
	}
	if token, err := signIn(directory{}, "shop", "relay", "private"); token != "granted" {
		t.Errorf("got %q, %v", token, err)
	}
	for _, wrong := range [][3]string{{"other", "relay", "private"}, {"shop", "other", "private"}, {"shop", "relay", "other"}} {
		_, err := signIn(directory{}, wrong[0], wrong[1], wrong[2])
		drivertest.WantError(t, err, "permanent [servicebus:credentials]")
	}
	_, err := signIn(directory{down: true}, "shop", "relay", "private")
	drivertest.WantError(t, err, "transient [servicebus:connlost connect]")
}

// absent stands for a default chain that has found no identity, as when a managed one is slow.
type absent struct{}

func (absent) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{}, azidentity.NewCredentialUnavailableError("managed identity timed out")
}

func TestNoIdentityYetIsTransient(t *testing.T) {
	_, err := credential{absent{}}.GetToken(t.Context(), policy.TokenRequestOptions{})
	drivertest.WantError(t, azure.Service("servicebus").Error(err), "transient [servicebus:connlost connect]")
}

// No token is asked for, since the chain would try the machine's metadata service.
func TestDefaultChain(t *testing.T) {
	c, err := newCredential(settings.Azure{}, azcore.ClientOptions{Transport: directory{down: true}})
	if _, ok := c.TokenCredential.(*azidentity.DefaultAzureCredential); !ok || err != nil {
		t.Errorf("got %T, %v", c.TokenCredential, err)
	}
}
