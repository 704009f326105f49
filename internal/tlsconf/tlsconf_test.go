package tlsconf

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestOff(t *testing.T) {
	for _, s := range []*settings.TLS{nil, {}, {Enabled: new(false)}} {
		for _, load := range []func(*settings.TLS) (*tls.Config, error){Client, Server} {
			if c, err := load(s); c != nil || err != nil {
				t.Errorf("%+v gives %v, %v", s, c, err)
			}
		}
	}
}

func TestHandshake(t *testing.T) {
	f, other := testkit.NewTLS(t), testkit.NewTLS(t)
	open := &settings.TLS{CertFile: f.ServerCert, KeyFile: f.ServerKey}
	for name, c := range map[string]struct {
		server, client *settings.TLS
		works          bool
	}{
		"mutual":                {f.Server(), f.Client(), true},
		"server only":           {open, &settings.TLS{CAFile: f.CA}, true},
		"server name":           {open, &settings.TLS{CAFile: f.CA, ServerName: "localhost"}, true},
		"unverified":            {open, &settings.TLS{InsecureSkipVerify: true}, true},
		"wrong server name":     {open, &settings.TLS{CAFile: f.CA, ServerName: "other.invalid"}, false},
		"unknown server":        {open, &settings.TLS{Enabled: new(true)}, false},
		"no client certificate": {f.Server(), &settings.TLS{CAFile: f.CA}, false},
		"unknown client":        {f.Server(), &settings.TLS{CAFile: f.CA, CertFile: other.ClientCert, KeyFile: other.ClientKey}, false},
	} {
		if err := handshake(t, c.server, c.client); (err == nil) != c.works {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

func handshake(t *testing.T, server, client *settings.TLS) error {
	s, serverErr := Server(server)
	c, clientErr := Client(client)
	if err := errors.Join(serverErr, clientErr); err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", s)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	accepted := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = conn.(*tls.Conn).Handshake()
		}
		accepted <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), c)
	if err != nil {
		return err
	}
	defer conn.Close()
	return <-accepted
}

func TestErrorsNameTheCause(t *testing.T) {
	f := testkit.NewTLS(t)
	for _, c := range []struct {
		load func(*settings.TLS) (*tls.Config, error)
		keys settings.TLS
		want string
	}{
		{Client, settings.TLS{CAFile: "absent.pem"}, "ca_file: open absent.pem"},
		{Client, settings.TLS{CAFile: f.ClientKey}, f.ClientKey + " holds no PEM certificate"},
		{Client, settings.TLS{CertFile: f.ClientCert}, "set together"},
		{Server, settings.TLS{Enabled: new(true)}, "needs cert_file"},
		{Server, settings.TLS{CertFile: f.ServerCert, KeyFile: f.ClientKey}, f.ClientKey},
		{Server, settings.TLS{CertFile: f.ServerCert, KeyFile: f.ServerKey, ClientCAFile: "absent.pem"}, "client_ca_file: open absent.pem"},
	} {
		if _, err := c.load(&c.keys); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
