// Package tlsconf turns the tls keys of a spec into a [tls.Config] that speaks
// TLS 1.2 or later. Files are read once, by the call, and errors name them.
package tlsconf

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Client returns the configuration for dialling, or nil if t does not ask for TLS.
func Client(t *settings.TLS) (*tls.Config, error) {
	if !t.On() {
		return nil, nil
	}
	c, err := base(t)
	if err != nil {
		return nil, err
	}
	c.ServerName, c.InsecureSkipVerify = t.ServerName, t.InsecureSkipVerify
	if t.CAFile != "" {
		if c.RootCAs, err = authorities("ca_file", t.CAFile); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// For is [Client] for a host that is reached with TLS whatever t says.
func For(host string, t *settings.TLS) (*tls.Config, error) {
	keys := *cmp.Or(t, new(settings.TLS))
	keys.ServerName = cmp.Or(keys.ServerName, host)
	return Client(&keys)
}

// Server returns the configuration for listening, or nil if t does not ask for
// TLS. With client_ca_file, it demands a certificate of every client.
func Server(t *settings.TLS) (*tls.Config, error) {
	if !t.On() {
		return nil, nil
	}
	c, err := base(t)
	if err != nil {
		return nil, err
	}
	if c.Certificates == nil {
		return nil, errors.New("tls: a listener needs cert_file and key_file")
	}
	if t.ClientCAFile != "" {
		c.ClientAuth = tls.RequireAndVerifyClientCert
		if c.ClientCAs, err = authorities("client_ca_file", t.ClientCAFile); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func base(t *settings.TLS) (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return nil, errors.New("tls: cert_file and key_file must be set together")
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls: cert_file %s with key_file %s: %w", t.CertFile, t.KeyFile, err)
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}

func authorities(key, path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("tls: %s: %w", key, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("tls: %s %s holds no PEM certificate", key, path)
	}
	return pool, nil
}
