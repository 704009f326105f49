package check

import (
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that a zone is known wherever the compiler runs

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/cron"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// streams applies the rules of sockets, mail and the clock to a value.
func (c *checker) streams(o *spec.Origin) {
	var keys settings.Driver
	switch v := o.Field.(type) {
	case *settings.Source:
		if keys = v.Driver; v.Type == "schedule" {
			c.refuse("cannot be used with type schedule, whose messages are all new", &v.Dedupe)
		} else if l, ok := keys.(*settings.SocketListen); ok {
			c.socketListener(v, l)
		}
	default:
		keys = endpointOf(o).Driver
	}
	switch keys := keys.(type) {
	case *settings.Schedule:
		c.schedule(keys)
	case *settings.TCP:
		c.socketOutput(&keys.URL, &keys.SocketOutput)
	case *settings.UDP:
		c.socketOutput(&keys.URL, &keys.SocketOutput)
	case *settings.SMTP:
		c.smtp(keys)
	}
}

// endpointOf returns the endpoint of a destination, a member or the dead-letter queue, or else an empty one.
func endpointOf(o *spec.Origin) *settings.Endpoint {
	switch v := o.Field.(type) {
	case *settings.Destination:
		return &v.Endpoint
	case *settings.Member:
		return &v.Endpoint
	case **settings.DeadLetter:
		return &(*v).Endpoint
	}
	return new(settings.Endpoint)
}

// known reports whether the spec gives field a valid value with no reference in it.
func (c *checker) known(field any) bool {
	o := c.Of(field)
	return o != nil && !o.Invalid && o.Uses == nil
}

func (c *checker) framing(f *settings.Framing) {
	if f.Frame != "length" && (!c.Has(&f.Frame) || c.known(&f.Frame)) {
		c.refuse("needs frame: length", &f.LengthBytes)
	} else if c.known(&f.LengthBytes) && !slices.Contains([]int{0, 1, 2, 4, 8}, f.LengthBytes) {
		c.errorf(&f.LengthBytes, "length_bytes must be 1, 2, 4 or 8")
	}
}

func (c *checker) socketListener(s *settings.Source, l *settings.SocketListen) {
	c.framing(&l.Framing)
	c.tlsServer(s, &l.TLS, false)
	if a := l.Auth; a != nil {
		c.refuse("cannot be used with type "+s.Type+", which has only ip_allow", &a.Bearer, &a.APIKey, &a.JWT, &a.HMAC, &a.Webhook, &a.TrustedProxies)
	}
}

func (c *checker) socketOutput(url *string, s *settings.SocketOutput) {
	c.framing(&s.Framing)
	c.tlsClient(s.TLS)
	if _, err := scalar.HostPort(*url); err != nil && c.known(url) {
		c.errorf(url, "url %v", err)
	}
}

func (c *checker) schedule(s *settings.Schedule) {
	if !c.Of(s).Misspelt {
		c.exactlyOne(s, &s.Cron, &s.Interval, `"cron" or "interval"`)
	}
	if c.Has(&s.Interval) {
		c.refuse("is for cron, and cannot be set beside interval", &s.Timezone)
	}
	if c.known(&s.Interval) && s.Interval < time.Second {
		c.errorf(&s.Interval, "interval must be at least 1s")
	}
	if _, err := cron.Parse(s.Cron); err != nil && c.known(&s.Cron) {
		c.errorf(&s.Cron, "cron %v", err)
	}
	if _, err := time.LoadLocation(s.Timezone); (err != nil || s.Timezone == "Local") && c.known(&s.Timezone) {
		c.errorf(&s.Timezone, "unknown time zone %q", s.Timezone).Helpf("use a name such as Europe/Madrid")
	}
}

var reservedInMail = regexp.MustCompile(`^(?i:From|To|Cc|Bcc|Subject|Date|Message-ID|MIME-Version|Content-.*)$`)

func (c *checker) smtp(s *settings.SMTP) {
	if c.tlsClient(s.TLS); strings.HasPrefix(s.URL, "smtp+plain:") {
		c.refuse("cannot be used with smtp+plain://", &s.TLS)
	}
	if c.known(&s.URL) && strings.Contains(s.URL, "@") {
		c.errorf(&s.URL, "url must not hold credentials").Helpf("use username and password")
	}
	if c.Has(&s.Username) != c.Has(&s.Password) {
		c.refuse("needs both username and password", &s.Username, &s.Password)
	}
	if _, err := mail.ParseAddress(s.From); err != nil && c.known(&s.From) {
		c.errorf(&s.From, "from must be an address, or Name <address>")
	}
	for i, to := range s.To {
		if _, err := mail.ParseAddressList(to.Text); err != nil && c.known(&s.To[i]) && tmpl.Literal(to.Text) {
			c.errorf(&s.To[i], "to must be addresses, with commas between them")
		}
	}
	for i, h := range s.Headers {
		if !c.known(&s.Headers[i].Name) || !message.ValidName(h.Name) || reservedInMail.MatchString(h.Name) {
			c.errorf(&s.Headers[i].Name, "%q cannot be set as a header of a mail", h.Name)
		}
	}
}
