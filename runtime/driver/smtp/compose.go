package smtp

import (
	"bytes"
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	oneLine = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ")
	notInID = regexp.MustCompile(`[^\w.=+-]`)
)

// compose returns the recipients and the text of the mail for m. The error is a [*driver.Error].
func (d *destination) compose(m *message.Message) ([]*mail.Address, []byte, error) {
	s := &d.settings
	to, err := d.recipients(m)
	if err != nil {
		return nil, nil, err
	}
	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	msg.FromMailAddress(d.from)
	msg.ToMailAddress(to...)
	subject := settings.Entry[settings.Template]{Name: "Subject", Value: s.Subject}
	if !s.Subject.IsSet() {
		subject.Value.Text = "Message from hikyaku (" + m.Source + ")"
	}
	for _, h := range append(slices.Clip(s.Headers), subject) {
		text, err := h.Value.Render(m)
		if err != nil {
			return nil, nil, driver.TemplateError(h.Name, err)
		}
		msg.SetGenHeader(gomail.Header(h.Name), oneLine.Replace(text))
	}
	// The id is the sender's text, so what an address may not hold is spelt out.
	id := notInID.ReplaceAllStringFunc(m.IdempotencyKey(), func(c string) string { return fmt.Sprintf("%%%X", c) })
	msg.SetMessageIDWithValue(id + d.from.Address[strings.LastIndexByte(d.from.Address, '@'):])
	body, err := s.Body.Body(m)
	if err != nil {
		return nil, nil, driver.TemplateError("body", err)
	}
	contentType := gomail.TypeTextPlain
	if strings.HasPrefix(strings.ToLower(m.ContentType()), "text/html") {
		contentType = gomail.TypeTextHTML
	}
	msg.SetBodyString(contentType, string(body))
	var text bytes.Buffer
	if _, err := msg.WriteTo(&text); err != nil {
		return nil, nil, driver.Fail(driver.Permanent, err)
	}
	return to, text.Bytes(), nil
}

func (d *destination) recipients(m *message.Message) (to []*mail.Address, _ error) {
	for _, t := range d.settings.To {
		text, err := t.Render(m)
		if err != nil {
			return nil, driver.TemplateError("to", err)
		}
		if strings.TrimSpace(text) == "" {
			continue
		}
		list, err := mail.ParseAddressList(text)
		if err != nil {
			e := driver.Fail(driver.Permanent, errors.New("to is not a list of addresses"), "smtp:address")
			e.Detail = err.Error()
			return nil, e
		}
		to = append(to, list...)
	}
	if len(to) == 0 {
		return nil, driver.Fail(driver.Permanent, errors.New("to gave no address"), "smtp:address")
	}
	return to, nil
}
