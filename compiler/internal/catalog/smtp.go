package catalog

import (
	"net/mail"
	"regexp"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	smtpDestinations = Table{
		{
			Type: "smtp", Settings: keys[settings.SMTP](),
			Package: "smtp", Constructor: "New", Library: "github.com/wneessen/go-mail",
			Check:        checks((*Checker).smtp),
			OncePerBatch: everyKey, Timeout: settings.SMTPTimeout,
		},
	}
)

var reservedInMail = regexp.MustCompile(`^(?i:From|To|Cc|Bcc|Subject|Date|Message-ID|MIME-Version|Content-.*)$`)

func (c *Checker) smtp(s *settings.SMTP) {
	c.tlsClient(s.TLS)
	if strings.HasPrefix(s.URL, "smtp+plain:") {
		c.Refuse("cannot be used with smtp+plain://", &s.TLS)
	}
	if c.Known(&s.URL) && strings.Contains(s.URL, "@") {
		c.Errorf(&s.URL, "url must not hold credentials").Helpf("use username and password")
	}
	if c.Has(&s.Username) != c.Has(&s.Password) {
		c.Refuse("needs both username and password", &s.Username, &s.Password)
	}
	if _, err := mail.ParseAddress(s.From); err != nil && c.Known(&s.From) {
		c.Errorf(&s.From, "from must be an address, or Name <address>")
	}
	for i, to := range s.To {
		if _, err := mail.ParseAddressList(to.Text); err != nil && c.Known(&s.To[i]) && tmpl.Literal(to.Text) {
			c.Errorf(&s.To[i], "to must be addresses, with commas between them")
		}
	}
	for i, h := range s.Headers {
		if !c.Known(&s.Headers[i].Name) || !message.ValidName(h.Name) || reservedInMail.MatchString(h.Name) {
			c.Errorf(&s.Headers[i].Name, "%q cannot be set as a header of a mail", h.Name)
		}
	}
}
