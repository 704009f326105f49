// Package parse holds the step that makes a JSON object of a line of text, and the parsers that need no library.
//
// The text of an error quotes nothing of the message.
package parse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Parser appends the JSON object for a text. It is safe for concurrent use.
type Parser func(dst []byte, text string) ([]byte, error)

// Step replaces the body with what parser makes of it. The parser sees no byte-order mark and no final line break.
func Step(s settings.Parse, parser Parser) transform.Step {
	skips := s.WithDefaults().OnError == "skip"
	render := func(dst []byte, m *message.Message) ([]byte, error) {
		text := strings.TrimSuffix(value.TrimBOM(m.BodyText()), "\n")
		return parser(dst, strings.TrimSuffix(text, "\r"))
	}
	return transform.Step{Apply: func(_ context.Context, m *message.Message) error {
		body, err := m.Render(render)
		if err != nil && skips {
			return nil
		}
		if err != nil {
			return fmt.Errorf("parse: %w", err)
		}
		m.SetContentType(message.TypeJSON)
		m.SetHeader("Content-Type", message.TypeJSON)
		m.SetBody(body)
		return nil
	}}
}

// A Type is what the text of a field becomes.
type Type uint8

// An empty text or a dash is null as a Number or a Boolean.
const (
	String Type = iota
	Number
	Boolean
)

// Types gives the types of fields by name.
type Types map[string]Type

// TypesOf returns the types of fields.
func TypesOf(fields []Field) Types {
	types := Types{}
	for _, f := range fields {
		types[f.Name] = f.Type
	}
	return types
}

// AppendField appends a member of an object, and a comma.
func AppendField(dst []byte, name, text string, t Type) ([]byte, error) {
	return appendValue(append(value.AppendString(dst, name), ':'), name, text, t)
}

func appendValue(dst []byte, name, text string, t Type) ([]byte, error) {
	switch {
	case t == String:
		return append(value.AppendString(dst, text), ','), nil
	case text == "" || text == "-":
		return append(dst, "null,"...), nil
	case t == Number:
		out, ok := appendNumber(dst, text)
		if !ok {
			return dst, errors.New("the field " + name + " is not a number")
		}
		return append(out, ','), nil
	}
	switch strings.ToLower(text) {
	case "true", "t", "yes", "on", "1":
		return append(dst, "true,"...), nil
	case "false", "f", "no", "off", "0":
		return append(dst, "false,"...), nil
	}
	return dst, errors.New("the field " + name + " is not a boolean")
}

// appendNumber keeps the digits of a decimal number, and mends what JSON forbids, as in +1, 007, .5 and 5.
func appendNumber(dst []byte, text string) ([]byte, bool) {
	sign, rest := cutSign(text)
	if sign == "-" {
		dst = append(dst, '-')
	}
	whole, rest := cutDigits(rest)
	var fraction string
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	if whole == "" && fraction == "" {
		return dst, false
	}
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		whole = "0"
	}
	dst = append(dst, whole...)
	if fraction != "" {
		dst = append(append(dst, '.'), fraction...)
	}
	if rest == "" {
		return dst, true
	}
	_, exponent := cutSign(rest[1:])
	digits, after := cutDigits(exponent)
	return append(dst, rest...), (rest[0] == 'e' || rest[0] == 'E') && digits != "" && after == ""
}

func cutSign(text string) (sign, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[:1], text[1:]
	}
	return "", text
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}
