package smtp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"strconv"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	server "github.com/emersion/go-smtp"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A postOffice is a mail server, and as a source, what reads its mail. It refuses the recipients 450@ and 550@.
type postOffice struct {
	keys settings.SMTP
	mail chan *mail.Message
}

func newPostOffice(t *testing.T, scheme string) *postOffice {
	files := testkit.NewTLS(t)
	config, err := tlsconf.Server(files.Server())
	listener, err2 := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || err2 != nil {
		t.Fatal(err, err2)
	}
	p := &postOffice{mail: make(chan *mail.Message, 100), keys: settings.SMTP{
		URL: scheme + "://" + listener.Addr().String(), From: "Rélay <relay@example.com>", To: []settings.Template{{Text: "ops@example.com"}},
		Username: "me", Password: "right", TLS: files.Client(),
	}}
	s := server.NewServer(server.BackendFunc(func(*server.Conn) (server.Session, error) { return &session{office: p}, nil }))
	s.AllowInsecureAuth = true
	switch scheme {
	case "smtp":
		s.TLSConfig = config
	case "smtps":
		listener = tls.NewListener(listener, config)
	}
	go s.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(func() { s.Close() })
	return p
}

func (*postOffice) Open(*driver.Host) error { return nil }

func (p *postOffice) Run(ctx context.Context, in driver.Intake) error {
	for {
		select {
		case m := <-p.mail:
			body, err := io.ReadAll(quotedprintable.NewReader(m.Body))
			if err = cmp.Or(err, driver.Offer(in, message.New(bytes.TrimSuffix(body, []byte("\r\n"))), nil)); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

type session struct {
	office *postOffice
	to     []string
}

func (*session) AuthMechanisms() []string               { return []string{sasl.Plain} }
func (*session) Mail(string, *server.MailOptions) error { return nil }
func (*session) Reset()                                 {}
func (*session) Logout() error                          { return nil }

func (*session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, password string) error {
		if password != "right" {
			return server.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Rcpt(to string, _ *server.RcptOptions) error {
	if code, err := strconv.Atoi(to[:3]); err == nil {
		return &server.SMTPError{Code: code, Message: "no"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	m, err2 := mail.ReadMessage(bytes.NewReader(text))
	if err = cmp.Or(err, err2); err == nil {
		m.Header["Rcpt"] = s.to
		s.office.mail <- m
	}
	return err
}

func TestSuite(t *testing.T) {
	for _, scheme := range []string{"smtp", "smtps", "smtp+plain"} {
		t.Run(scheme, func(t *testing.T) {
			drivertest.Run(t, func(t *testing.T) drivertest.Pair {
				p := newPostOffice(t, scheme)
				return drivertest.Pair{
					Source: func() driver.Source { return p }, Destination: func() driver.Destination { return New(p.keys) }, Servers: []string{"go-smtp"},
				}
			})
		})
	}
}

func TestTextStaysText(t *testing.T) {
	p := newPostOffice(t, "smtp")
	p.keys.Subject, p.keys.Headers = settings.Template{Text: "hé\r\nBcc: x@example.com"}, settings.Map[settings.Template]{{Name: "X-Note", Value: settings.Template{Text: "a\nb"}}}
	p.keys.To = []settings.Template{{Text: " "}, {Text: `"Ops, night" <a@example.com>, b@example.com`}}
	m := drivertest.Message("<p>\n.\n")
	m.SetID("a>\r\nb")
	m.SetContentType("text/html")
	if _, err := drivertest.Open(t, New(p.keys)).Send(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	h := (<-p.mail).Header
	subject, _ := new(mime.WordDecoder).DecodeHeader(h.Get("Subject"))
	got := fmt.Sprintln(subject, h["Bcc"], h["Rcpt"], h.Get("X-Note"), h.Get("Message-Id"), h.Get("Content-Type"))
	if want := "hé Bcc: x@example.com [] [a@example.com b@example.com] a b <a%3E%0D%0Ab@example.com> text/html; charset=UTF-8\n"; got != want {
		t.Errorf("\n got %swant %s", got, want)
	}
}

func TestErrorTags(t *testing.T) {
	for want, change := range map[string]func(*settings.SMTP){
		"transient [smtp:450]":           func(s *settings.SMTP) { s.To[0].Text = "ok1@example.com, 450@example.com" },
		"permanent [smtp:550]":           func(s *settings.SMTP) { s.To[0].Text = "550@example.com" },
		"permanent [smtp:address]":       func(s *settings.SMTP) { s.To[0].Text = "a@example.com\r\nDATA" },
		"permanent [smtp:auth smtp:535]": func(s *settings.SMTP) { s.Password = "wrong" },
		"transient [connect smtp:tls]":   func(s *settings.SMTP) { s.TLS = nil },
		"permanent [smtp:starttls]": func(s *settings.SMTP) {
			s.URL = strings.Replace(newPostOffice(t, "smtp+plain").keys.URL, "+plain", "", 1)
		},
	} {
		p := newPostOffice(t, "smtp")
		change(&p.keys)
		_, err := drivertest.Open(t, New(p.keys)).Send(t.Context(), drivertest.Message("x"))
		if e := driver.Classify(err); err == nil || fmt.Sprint(e.Class, e.Tags) != want || len(p.mail) > 0 {
			t.Errorf("got %v %v (%v), want %s", e.Class, e.Tags, err, want)
		}
		ofRelay := strings.Contains(want, "smtp:auth") || strings.Contains(want, "smtp:starttls")
		if got := driver.Classify(err).Refusal; got != ofRelay {
			t.Errorf("%s: Refusal is %v", want, got)
		}
	}
}
