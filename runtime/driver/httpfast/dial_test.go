package httpfast_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/httpfast"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
)

// startTLS starts a server that negotiates the given protocols, and whose configuration edit may change.
func startTLS(t *testing.T, protocols []string, edit func(*tls.Config), handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: protocols}
	if edit != nil {
		edit(server.TLS)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

// testCertificate returns the one that every httptest server has.
func testCertificate() tls.Certificate {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return server.TLS.Certificates[0]
}

func trustTestCertificate(setup *httpclient.Setup) error {
	setup.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
	setup.TLS.RootCAs.AddCert(testCertificate().Leaf)
	return nil
}

func fastOverTLS(t *testing.T) sender { return sender{T: t, engine: httpfast.New, secure: true} }

func TestProtocolOverTLS(t *testing.T) {
	t.Parallel()
	both := []string{"h2", "http/1.1"}
	alertWithoutHTTP2 := func(c *tls.Config) {
		c.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if slices.Contains(hello.SupportedProtos, "h2") {
				return nil, nil
			}
			return &tls.Config{NextProtos: []string{"other"}, Certificates: []tls.Certificate{testCertificate()}}, nil
		}
	}
	for name, c := range map[string]struct {
		protocols []string
		edit      func(*tls.Config)
		refusal   int // of HTTP/1.1
		want      string
	}{
		"both":                {protocols: both, want: "HTTP/1.1"},
		"no negotiation":      {protocols: []string{}, want: "HTTP/1.1"},
		"HTTP/2, quietly":     {protocols: []string{"h2"}, want: "HTTP/2.0"},
		"HTTP/2, by an alert": {protocols: both, edit: alertWithoutHTTP2, want: "HTTP/2.0"},
		"HTTP/2, by 426":      {protocols: both, refusal: 426, want: "HTTP/2.0"},
		"HTTP/2, by 464":      {protocols: both, refusal: 464, want: "HTTP/2.0"},
		"HTTP/2, by 505":      {protocols: both, refusal: 505, want: "HTTP/2.0"},
	} {
		peers := make(chan string, 10)
		server := startTLS(t, c.protocols, c.edit, func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 1 && c.refusal != 0 {
				w.WriteHeader(c.refusal)
				return
			}
			peers <- r.RemoteAddr
			fmt.Fprint(w, r.Proto)
		})
		d := fastOverTLS(t).to(server.URL, "")
		for range 2 {
			if reply, err := d.Send(t.Context(), keyed("{}")); err != nil || string(reply.Body) != c.want {
				t.Fatalf("%s: got %v, %v", name, reply, err)
			}
		}
		if first, second := <-peers, <-peers; first != second || len(peers) > 0 {
			t.Errorf("%s: want two requests on one connection", name)
		}
	}
}

func TestSessionsAreResumed(t *testing.T) {
	onBothClients(t, func(s sender) {
		s.secure = true
		server := startTLS(s.T, []string{"http/1.1"}, nil, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Connection", "close")
			fmt.Fprint(w, r.TLS.DidResume)
		})
		d := s.to(server.URL, "")
		for _, want := range []string{"false", "true", "true"} {
			if reply, err := d.Send(s.Context(), keyed("{}")); err != nil || string(reply.Body) != want {
				s.Fatalf("got %v, %v; want %s", reply, err, want)
			}
		}
	})
}

func TestFailedHandshakeNamesItsCause(t *testing.T) {
	t.Parallel()
	server := startTLS(t, []string{"http/1.1"}, func(c *tls.Config) { c.ClientAuth = tls.RequireAnyClientCert }, func(http.ResponseWriter, *http.Request) {
		t.Error("a request got through")
	})
	for want, d := range map[string]driver.Destination{
		"certificate required": fastOverTLS(t).to(server.URL, ""),
		"unknown authority":    sender{T: t, engine: httpfast.New}.to(server.URL, ""),
		"not localhost":        fastOverTLS(t).to(strings.Replace(server.URL, "127.0.0.1", "localhost", 1), ""),
	} {
		if _, err := d.Send(t.Context(), keyed("{}")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHandshakeCanBeCancelled(t *testing.T) {
	t.Parallel()
	silent := httptest.NewUnstartedServer(nil).Listener
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := fastOverTLS(t).to("https://"+silent.Addr().String(), "").Send(ctx, keyed("{}"))
	if err == nil || driver.Classify(err).Class != driver.Timeout {
		t.Errorf("got %v", err)
	}
}
