package outbound

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A server plays the token server at /token, and the receiver elsewhere.
type server struct {
	mu      sync.Mutex
	status  int    // of the token server
	answer  string // with %d for the token's number
	delay   time.Duration
	revoked []string
	fetches []httpclient.Request
	sent    []string
}

func (s *server) Close()                                  {}
func (s *server) Connect(context.Context, *url.URL) error { return nil }

func (s *server) Exchange(_ context.Context, r *httpclient.Request) (*driver.Reply, error) {
	if r.URL.Path == "/token" {
		time.Sleep(s.delay)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.URL.Path == "/token" {
		s.fetches = append(s.fetches, *r)
		return &driver.Reply{Status: cmp.Or(s.status, 200), Body: []byte(strings.ReplaceAll(s.answer, "%d", strconv.Itoa(len(s.fetches))))}, nil
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	s.sent = append(s.sent, token)
	if slices.Contains(s.revoked, token) {
		return &driver.Reply{Status: 401, Body: []byte("bad token " + token)}, nil
	}
	return &driver.Reply{Status: 200}, nil
}

// open returns a function that makes one attempt of five seconds.
func (s *server) open(t *testing.T, keys settings.OAuth2) func() error {
	keys.TokenURL = "https://login.test/token"
	h := (&host.Relay{Logger: slog.New(slog.DiscardHandler), Masker: new(secret.Masker), Work: t.Context()}).Part("destination", "out")
	c, err := httpclient.Open(h, func(httpclient.Network) httpclient.Transport { return s },
		httpclient.Keys{URL: settings.Template{Text: "https://api.test/"}}, []httpclient.Option{OAuth2(keys)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		r, err := c.Request(nil, nil, nil)
		if err == nil {
			_, err = c.Do(ctx, r)
		}
		return err
	}
}

func TestTokenIsSharedAndRenewedEarly(t *testing.T) {
	for life, want := range map[string]string{`,"expires_in":100`: "tok2", `,"expires_in":"100"`: "tok2", "": "tok1"} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{answer: `{"access_token":"tok%d"` + life + "}", delay: time.Second}
			send := s.open(t, settings.OAuth2{})
			var senders sync.WaitGroup
			for range 20 {
				senders.Go(func() { _ = send() })
			}
			senders.Wait()
			time.Sleep(68 * time.Second)
			_ = send()
			time.Sleep(time.Second)
			_ = send()
			if !slices.Equal(s.sent, append(slices.Repeat([]string{"tok1"}, 21), want)) {
				t.Errorf("%s: sent %v", life, s.sent)
			}
		})
	}
}

func TestSlowFetchServesTheNextAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{answer: `{"access_token":"tok%d"}`, delay: 8 * time.Second}
		send := s.open(t, settings.OAuth2{})
		if first, second := send(), send(); driver.Classify(first).Class != driver.Timeout || second != nil || len(s.fetches) != 1 {
			t.Errorf("got %v and %v after %d fetches", first, second, len(s.fetches))
		}
	})
}

func TestUnauthorisedIsSentOnceMore(t *testing.T) {
	s := &server{answer: `{"access_token":"tok%d"}`, revoked: []string{"tok1", "tok2"}}
	send := s.open(t, settings.OAuth2{})
	if err := driver.Classify(send()); err.Tags[0] != "401" || strings.Contains(err.Detail, "tok2") {
		t.Errorf("got %+v", err)
	}
	if err := send(); err != nil || fmt.Sprint(s.sent) != "[tok1 tok2 tok2 tok3]" {
		t.Errorf("got %v, having sent %v", err, s.sent)
	}
}

func TestTokenRequest(t *testing.T) {
	for auth, want := range map[string][2]string{
		"":     {"audience=api&grant_type=client_credentials&resource=r&scope=a+b", "Basic " + base64.StdEncoding.EncodeToString([]byte("i%3Ad:s+%26"))},
		"body": {"audience=api&client_id=i%3Ad&client_secret=s+%26&grant_type=client_credentials&resource=r&scope=a+b", ""},
	} {
		s := new(server)
		_ = s.open(t, settings.OAuth2{
			ClientID: "i:d", ClientSecret: "s &", ClientAuth: auth, Scopes: []string{"a", "b"}, Audience: "api", Params: settings.Map[string]{{Name: "resource", Value: "r"}},
		})()
		if got := [2]string{string(s.fetches[0].Body), s.fetches[0].Header.Get("Authorization")}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTokenFailures(t *testing.T) {
	for status, class := range map[int]driver.Class{200: driver.Permanent, 307: driver.Permanent, 401: driver.Permanent, 429: driver.Transient, 503: driver.Transient} {
		s := &server{status: status, answer: `{"error":"MARKER"}`}
		err := driver.Classify(s.open(t, settings.OAuth2{})())
		if err.Class != class || err.Refusal != (class == driver.Permanent) || !slices.Equal(err.Tags, []string{"oauth2"}) || s.sent != nil || strings.Contains(err.Error()+err.Detail, "MARKER") {
			t.Errorf("%d: got %+v", status, err)
		}
	}
}
