package ai

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/jsonpath"
	"github.com/hikyakuc/hikyakuc/internal/scrub"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A view turns messages into the text that a model is shown.
type view struct {
	settings settings.AI
	redact   *redactor       // nil if there is nothing to hide
	scrub    *scrub.Scrubber // likewise
	maxBytes int
	// asksFollowUp says that the model is asked about the newest record.
	asksFollowUp bool
}

func newView(s settings.AI) (v view, err error) {
	v = view{settings: s, scrub: scrub.New(s.Input.Scrub...), maxBytes: int(min(s.Input.WithDefaults().MaxBytes, 1<<30))}
	if len(s.Input.Redact) > 0 {
		v.redact, err = newRedactor(s.Input.Redact)
	}
	return v, err
}

// state returns m as the model sees it, before any cut, and whether that is JSON.
func (v *view) state(m *message.Message) (text string, isJSON bool, err error) {
	if text, err = v.render(m, v.settings.State); err != nil {
		return "", false, err
	}
	if v.settings.StateJSON || v.redact != nil {
		if root, ok := value.Parse(value.TrimBOM(text)); ok {
			text, err = v.encode(m, root)
			return text, true, err
		}
		if v.redact != nil && jsonOpening.MatchString(text) {
			return "", false, errBrokenJSON
		}
	}
	var lines strings.Builder
	for _, h := range v.headers(m) {
		lines.WriteString(h.Key + ": " + h.Value.Text() + "\n")
	}
	if lines.Len() > 0 {
		lines.WriteString("\n")
	}
	lines.WriteString(strings.ToValidUTF8(text, "\ufffd"))
	return lines.String(), false, nil
}

// render runs t, or returns the body if there is none. The template sees the
// body redacted and scrubbed, so that it cannot copy a value to where no path or
// pattern would find it.
func (v *view) render(m *message.Message, t settings.Template) (body string, err error) {
	body = m.BodyText()
	if v.redact != nil {
		if body, err = v.redact.body(body); err != nil {
			return "", err
		}
	}
	body = v.scrub.Body(body)
	if !t.IsSet() {
		return body, nil
	}
	if body != m.BodyText() {
		m = m.Copy()
		m.SetBody([]byte(body))
	}
	text, err := t.Render(m)
	return v.scrub.Body(text), err // it may show headers and attributes too
}

// encode writes a JSON state, redacted and with its headers.
func (v *view) encode(m *message.Message, root value.Value) (string, error) {
	var paths []jsonpath.Path
	if v.redact != nil {
		paths = v.redact.paths
	}
	text, matched, err := jsonpath.Redact(nil, root, paths)
	if err != nil {
		return "", err
	}
	headers := v.headers(m)
	if matched && headers == nil {
		return value.View(text), nil
	}
	if matched {
		root, _ = value.Parse(value.View(text))
	}
	if headers != nil {
		members := []value.Member{{Key: "message", Value: root}}
		if root.Kind() == value.KindObject {
			members = slices.Clone(root.Members())
		}
		root = value.Object(append(members, value.Member{Key: "headers", Value: value.Object(headers)}))
	}
	text, err = value.Append(nil, root)
	return value.View(text), err
}

func (v *view) headers(m *message.Message) (shown []value.Member) {
	for _, name := range v.settings.Input.Headers {
		name = message.CanonicalName(name)
		if text := m.Header.Get(name); text != "" {
			shown = append(shown, value.Member{Key: name, Value: value.String(v.scrub.Text(text))})
		}
	}
	return shown
}

// describe returns the summary if one is set, else the state, and nothing if that fails.
func (v *view) describe(m *message.Message, summary settings.Template) string {
	var text string
	var err error
	if summary.IsSet() {
		text, err = v.render(m, summary)
	} else {
		text, _, err = v.state(m)
	}
	if err != nil {
		return ""
	}
	return text
}
