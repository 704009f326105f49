package inbound

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// reload replaces files, sends SIGHUP, and waits for the nth reload with an outcome.
func (d *door) reload(outcome string, n float64, files map[string]string) {
	d.t.Helper()
	for name, text := range files {
		testkit.Must(d.t, os.WriteFile(d.Path(name), []byte(text), 0o600))
	}
	d.Signal(syscall.SIGHUP)
	d.AwaitMetric(fmt.Sprintf(`hikyaku_reloads_total{outcome=%q}`, outcome), n)
}

func clientConfig(t *testing.T, keys *settings.TLS) *tls.Config {
	config, err := tlsconf.Client(keys)
	testkit.Must(t, err)
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	return config
}

// newClient connects anew for each request.
func newClient(config *tls.Config) *http.Client {
	return &http.Client{Timeout: rig.Patience, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
}

func (d *door) secureURL(source string) string {
	return strings.Replace(d.URL(source), "http", "https", 1) + "/" + source
}

// deliver returns nil if a signed request is answered 200.
func deliver(client *http.Client, url, secret string) error {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader("x"))
	if err != nil {
		return err
	}
	req.Header.Set("X-Signature", signature(secret, "x"))
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return err
}

func TestMutualTLSAdmitsOnlyItsAuthoritysClients(t *testing.T) {
	t.Parallel()
	d, other := start(t), testkit.NewTLS(t)
	old := clientConfig(t, d.certs.Client())
	old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	for _, source := range []string{"mutual", "beside"} {
		url := d.secureURL(source)
		testkit.Must(t, deliver(newClient(clientConfig(t, d.certs.Client())), url, hookSecret))
		for name, config := range map[string]*tls.Config{
			"no certificate":  clientConfig(t, &settings.TLS{CAFile: d.certs.CA}),
			"other authority": clientConfig(t, &settings.TLS{CAFile: d.certs.CA, CertFile: other.ClientCert, KeyFile: other.ClientKey}),
			"TLS 1.1":         old,
		} {
			equal(t, name+" passes", deliver(newClient(config), url, hookSecret) == nil, false)
		}
		equal(t, "plain HTTP passes", deliver(newClient(nil), d.URL(source)+"/"+source, hookSecret) == nil, false)
	}
	equal(t, "deliveries", len(d.api.Requests()), 2)
}

func TestSecretAndCertificatesRollUnderTraffic(t *testing.T) {
	t.Parallel()
	d, next := start(t), testkit.NewTLS(t)
	url, before, after := d.secureURL("mutual"), serverFiles(t, d.certs), serverFiles(t, next)
	bothAuthorities := before["ca.pem"] + after["ca.pem"]
	d.Append("both.pem", bothAuthorities)
	type caller struct {
		*tls.Config
		secret string
	}
	with := func(certs testkit.TLSFiles, secret string) *caller {
		return &caller{clientConfig(t, &settings.TLS{CAFile: d.Path("both.pem"), CertFile: certs.ClientCert, KeyFile: certs.ClientKey}), secret}
	}
	old, renewed := with(d.certs, hookSecret), with(next, "next")

	var current atomic.Pointer[caller]
	var turn sync.RWMutex // held to read while a request is out
	var sent atomic.Int64
	var traffic sync.WaitGroup
	current.Store(old)
	kept := &http.Client{Timeout: rig.Patience, Transport: &http.Transport{TLSClientConfig: old.Config}}
	for i := range 4 {
		traffic.Go(func() {
			for {
				turn.RLock()
				c := current.Load()
				if c == nil {
					turn.RUnlock()
					return
				}
				client := newClient(c.Config)
				if i == 0 {
					client = kept
				}
				if err := deliver(client, url, c.secret); err != nil {
					t.Error(err)
				}
				sent.Add(1)
				turn.RUnlock()
			}
		})
	}
	stop := func() { current.Store(nil); traffic.Wait() }
	defer stop()
	flow := func() {
		from := sent.Load()
		testkit.Eventually(t, "traffic", func() bool { return sent.Load() > from+20 })
	}

	flow()
	d.reload("failed", 1, map[string]string{"hook": "next", "cert.pem": after["cert.pem"]}) // without its key
	flow()
	d.reload("ok", 1, map[string]string{"old-hook": hookSecret, "key.pem": after["key.pem"], "ca.pem": bothAuthorities})
	flow()
	turn.Lock()
	current.Store(renewed)
	turn.Unlock()
	d.reload("ok", 2, map[string]string{"old-hook": "", "ca.pem": after["ca.pem"]})
	flow()
	stop()

	equal(t, "deliveries", len(d.api.Requests()), int(sent.Load()))
	testkit.Must(t, deliver(newClient(clientConfig(t, next.Client())), url, "next"))
	equal(t, "the old secret", fmt.Sprint(deliver(newClient(renewed.Config), url, hookSecret)), "401 Unauthorized")
	equal(t, "the old client passes", deliver(newClient(old.Config), url, "next") == nil, false)
}

func TestListenerDoesNotStartWithoutItsSecretOrCertificate(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{"token": "secret TOKEN: missing or empty", "cert.pem": "cert.pem"} {
		_, o := prepare(t)
		o.Files[file] = "\n"
		if r := rig.Build(t, spec).Run(t, o); r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("with %s blank: status %d: %s", file, r.Status, r.Stderr)
		}
	}
}
