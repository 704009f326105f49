// Package entra signs the drivers of Azure in with Microsoft Entra ID. A relay
// that has only connection strings does not link it.
package entra

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// tokenLimit bounds a sign-in, for which the messaging clients set no deadline.
const tokenLimit = 20 * time.Second

// Credential returns the client secret in keys, or else the SDK's default chain. It contacts nothing.
func Credential(keys settings.Azure) (azcore.TokenCredential, error) {
	// A connection that was kept from one sign-in to the next could be dead.
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
	return newCredential(keys, azcore.ClientOptions{Transport: client})
}

func newCredential(keys settings.Azure, options azcore.ClientOptions) (c credential, err error) {
	if keys.ClientSecret == "" {
		c.TokenCredential, err = azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
	} else {
		c.TokenCredential, err = azidentity.NewClientSecretCredential(keys.TenantID, keys.ClientID, keys.ClientSecret, &azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	}
	return c, err
}

type credential struct{ azcore.TokenCredential }

// GetToken tells a refusal from an outage, for which the SDK has one type of error.
func (c credential) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenLimit)
	defer cancel()
	token, err := c.TokenCredential.GetToken(ctx, options)
	if err == nil {
		return token, nil
	}
	// Only an answer is a refusal. The default chain also finds no identity when a managed one is slow.
	failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err)
	if ok && failed.RawResponse != nil && driver.StatusError(failed.RawResponse.StatusCode).Class == driver.Permanent {
		return token, azure.Refusal{Err: err}
	}
	return token, errors.New(err.Error()) // by its type, a client would stop renewing its token for good
}
