package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// TLSFiles are the paths of an authority's certificate and of two that it signed,
// all in PEM. The server's is for localhost, 127.0.0.1 and ::1.
type TLSFiles struct {
	CA                    string
	ServerCert, ServerKey string
	ClientCert, ClientKey string
}

// NewTLS makes a new authority, in a folder that goes when the test ends.
func NewTLS(t testing.TB) TLSFiles {
	t.Helper()
	ca := issue(t, nil, "authority", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	server := issue(t, ca, "server", &x509.Certificate{
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	client := issue(t, ca, "client", &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	return TLSFiles{ca.certFile, server.certFile, server.keyFile, client.certFile, client.keyFile}
}

// Server returns the keys of a listener that demands a client certificate.
func (f TLSFiles) Server() *settings.TLS {
	return &settings.TLS{CertFile: f.ServerCert, KeyFile: f.ServerKey, ClientCAFile: f.CA}
}

// Client returns the keys of a client that such a listener accepts.
func (f TLSFiles) Client() *settings.TLS {
	return &settings.TLS{CertFile: f.ClientCert, KeyFile: f.ClientKey, CAFile: f.CA}
}

type identity struct {
	cert              *x509.Certificate
	key               *ecdsa.PrivateKey
	certFile, keyFile string
}

// issue completes cert and has it signed: by itself, if signer is nil.
func issue(t testing.TB, signer *identity, name string, cert *x509.Certificate) *identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	cert.Subject = pkix.Name{CommonName: name}
	cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	dir := t.TempDir()
	id := &identity{cert, key, filepath.Join(dir, name+".pem"), filepath.Join(dir, name+".key")}
	if signer == nil {
		signer = id
	}
	signed, err := x509.CreateCertificate(rand.Reader, cert, signer.cert, key.Public(), signer.key)
	Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	Must(t, os.WriteFile(id.certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	Must(t, os.WriteFile(id.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return id
}
