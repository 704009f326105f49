package transform

import (
	"context"
	"errors"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/scrub"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

var errCannotScrub = errors.New("scrub: the body is binary, compressed or UTF-16")

// Scrub replaces the kinds of personal data in the body with markers such as
// [email]. It fails on a body that is not text, in which it could miss them.
func Scrub(kinds ...string) Step {
	scrubber := scrub.New(kinds...)
	apply := func(_ context.Context, m *message.Message) error {
		body := m.BodyText()
		if strings.IndexByte(body, 0) >= 0 {
			return errCannotScrub
		}
		if clean := scrubber.Body(body); clean != body {
			m.SetBody([]byte(clean))
		}
		return nil
	}
	hide := func(m *message.Message) {
		if apply(context.Background(), m) != nil {
			m.SetBody([]byte(`"[redacted]"`))
		}
	}
	return Step{Apply: apply, Hide: hide}
}
