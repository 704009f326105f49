package outbound

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	fetchTimeout = 15 * time.Second
	maxAnswer    = 1 << 20
)

// knownErrors are the codes of RFC 6749. Nothing else of a refusal is quoted, as it may echo the credentials.
var knownErrors = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope", "access_denied"}

func tokenRequest(s settings.OAuth2, secrets *secret.Masker) (*httpclient.Request, error) {
	u, err := httpclient.ParseURL(s.TokenURL, secrets)
	if err != nil {
		return nil, fmt.Errorf("oauth2: token_%w", err)
	}
	r := &httpclient.Request{Method: "POST", URL: u, Limit: maxAnswer}
	r.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Set("Accept", message.TypeJSON)
	r.Set("User-Agent", httpclient.UserAgent)
	form := url.Values{}
	if len(s.Scopes) > 0 {
		form.Set("scope", strings.Join(s.Scopes, " "))
	}
	if s.Audience != "" {
		form.Set("audience", s.Audience)
	}
	for _, param := range s.Params {
		form.Set(param.Name, param.Value)
	}
	form.Set("grant_type", "client_credentials")
	if s.ClientAuth == "body" {
		form.Set("client_id", s.ClientID)
		form.Set("client_secret", s.ClientSecret)
	} else {
		r.Set("Authorization", "Basic "+httpclient.BasicCredentials(url.UserPassword(url.QueryEscape(s.ClientID), url.QueryEscape(s.ClientSecret))))
	}
	r.Body = []byte(form.Encode())
	return r, nil
}

// fetch follows no redirect, which would hand the credentials to another server.
func (t *tokens) fetch() (token string, life time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(t.work, fetchTimeout)
	defer cancel()
	reply, err := t.transport.Exchange(ctx, t.request)
	if err != nil {
		return "", 0, driver.Fail(driver.Transient, fmt.Errorf("oauth2: %w", err), "oauth2")
	}
	answer, _ := value.Parse(value.View(reply.Body))
	field := func(name string) string { // a number too, as some servers quote expires_in
		v := answer.At(name)
		if digits, ok := v.Digits(); ok {
			return digits
		}
		return v.Text()
	}
	if reply.Status/100 != 2 {
		return "", 0, refusal(reply, field("error"))
	}
	if token = field("access_token"); token == "" || !driver.ValidValue(token) {
		return "", 0, driver.Refuse(errors.New("oauth2: the answer is not JSON with an access_token"), "oauth2")
	}
	life, _ = time.ParseDuration(field("expires_in") + "s") // with none, the token is kept
	return token, life, nil
}

func refusal(reply *driver.Reply, code string) error {
	text := fmt.Sprint("oauth2: the token server answered ", reply.Status)
	if slices.Contains(knownErrors, code) {
		text += " (" + code + ")"
	}
	if reply.Status < 500 && reply.Status != 429 {
		return driver.Refuse(errors.New(text), "oauth2")
	}
	err := driver.Fail(driver.Transient, errors.New(text), "oauth2")
	err.RetryAfter = backoff.RetryAfter(reply.Header.Get("Retry-After"))
	return err
}
