// Package smtp is the destination that sends each message as a mail, on a connection of its own.
//
// A mail is delivered once the server has accepted it for every recipient.
package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	gosmtp "github.com/wneessen/go-mail/smtp"

	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var ports = map[string]string{"smtp": "587", "smtps": "465", "smtp+plain": "25"}

// New returns the destination.
func New(s settings.SMTP) driver.Destination { return &destination{settings: s} }

type destination struct {
	settings              settings.SMTP
	scheme, host, address string
	from                  *mail.Address
	tls                   *tls.Config
}

func (d *destination) DefaultTimeout() time.Duration { return settings.SMTPTimeout }

func (d *destination) Open(*driver.Host) error {
	u, err := url.Parse(d.settings.URL)
	if err != nil || u.User != nil {
		return errors.New("url must not hold credentials; use username and password")
	}
	d.scheme, d.host = u.Scheme, u.Hostname()
	d.address = net.JoinHostPort(d.host, cmp.Or(u.Port(), ports[u.Scheme]))
	if d.from, err = mail.ParseAddress(d.settings.From); err != nil {
		return fmt.Errorf("from: %w", err)
	}
	d.tls, err = tlsconf.For(d.host, d.settings.TLS)
	return err
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Close() error { return nil }

func (d *destination) Check(ctx context.Context, _ string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	to, text, err := d.compose(m)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	client, err := d.greet(ctx, conn)
	if err == nil {
		err = client.Mail(mailbox(d.from))
	}
	if err != nil { // nothing of the message has been sent
		return nil, classify(err, true)
	}
	return nil, classify(transfer(client, to, text), false)
}

// classify describes a reply of the server, which is about the relay itself or else about the mail.
func classify(err error, aboutRelay bool, tags ...string) error {
	reply, ok := errors.AsType[*textproto.Error](err)
	if !ok || errors.As(err, new(*driver.Error)) {
		return err
	}
	code := strconv.Itoa(reply.Code)
	e := driver.Fail(driver.Transient, errors.New("the mail server answered "+code), append(tags, "smtp:"+code)...)
	e.Detail = reply.Msg
	if reply.Code >= 500 {
		wantsLogin := reply.Code/10 == 53
		e.Class, e.Refusal = driver.Permanent, aboutRelay || wantsLogin
	}
	return e
}

// greet returns a client that has its TLS and has logged in.
func (d *destination) greet(ctx context.Context, conn net.Conn) (*gosmtp.Client, error) {
	if d.scheme == "smtps" {
		secured := tls.Client(conn, d.tls)
		if err := secured.HandshakeContext(ctx); err != nil {
			return nil, driver.Fail(driver.Transient, err, "connect", "smtp:tls")
		}
		conn = secured
	}
	client, err := gosmtp.NewClient(conn, d.host)
	if err == nil {
		name, _ := os.Hostname()
		err = client.Hello(cmp.Or(name, "localhost"))
	}
	if err != nil {
		return nil, err
	}
	if d.scheme == "smtp" {
		if offered, _ := client.Extension("STARTTLS"); !offered {
			return nil, driver.Refuse(errors.New("the mail server does not offer STARTTLS; smtp+plain:// does without"), "smtp:starttls")
		}
		if err := client.StartTLS(d.tls); err != nil {
			return nil, driver.Fail(driver.Transient, err, "connect", "smtp:tls")
		}
	}
	if d.settings.Username == "" {
		return client, nil
	}
	return client, d.logIn(client)
}

func (d *destination) logIn(client *gosmtp.Client) error {
	_, offered := client.Extension("AUTH")
	mechanisms, s := strings.Fields(strings.ToUpper(offered)), &d.settings
	auth := gosmtp.PlainAuth("", s.Username, s.Password, d.host, true)
	switch {
	case d.scheme == "smtp+plain" && d.host != "localhost" && !net.ParseIP(d.host).IsLoopback():
		return driver.Refuse(errors.New("a password is not sent without TLS"), "smtp:auth")
	case slices.Contains(mechanisms, "PLAIN"):
	case slices.Contains(mechanisms, "LOGIN"):
		auth = gosmtp.LoginAuth(s.Username, s.Password, d.host, true)
	default:
		return driver.Refuse(errors.New("the mail server offers neither PLAIN nor LOGIN"), "smtp:auth")
	}
	return classify(client.Auth(auth), true, "smtp:auth")
}

func mailbox(a *mail.Address) string { return (&mail.Address{Address: a.Address}).String() }

func transfer(client *gosmtp.Client, to []*mail.Address, text []byte) error {
	for _, recipient := range to {
		if err := client.Rcpt(mailbox(recipient)); err != nil {
			return err
		}
	}
	data, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := data.Write(text); err != nil {
		return err
	}
	if err = data.Close(); err == nil {
		_ = client.Quit() // the mail has been accepted
	}
	return err
}
