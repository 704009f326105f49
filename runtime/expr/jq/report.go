package jq

import (
	"errors"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// report returns the error that ends a run. It holds no view of the body, and
// only its detail quotes values.
func (r *Run) report(err error) error {
	if errors.Is(err, ErrTooLong) || errors.Is(err, ErrTooBig) {
		return err
	}
	f, ok := err.(*failure) //nolint:errorlint // failures are never wrapped
	if !ok {
		f = new(failure)
	}
	if f.place != "" {
		return message.Locate(f.place, r.word(f, err))
	}
	return r.word(f, err)
}

func (r *Run) word(f *failure, err error) error {
	text := err.Error()
	if f.raised {
		text = "error: " + r.text(f.value)
	}
	text = strings.Clone(text)
	if f.own {
		return errors.New(text)
	}
	at := ""
	switch {
	case f.at != "":
		at = f.at + ": "
	case r.Reads != "":
		at = "reading " + r.Reads + ": "
	}
	if r.Private {
		return errors.New(at + kindOf(text))
	}
	return secret.NewDetailed(at+kindOf(text), at+text)
}

// kindOf returns one of gojq's messages without its values. Each begins with
// plain words, and a colon, a quote, a bracket or a number comes before any value.
func kindOf(text string) string {
	const misuse = " cannot be applied to"
	if name := text[:strings.IndexAny(text+" ", " (:")]; strings.HasPrefix(text[len(name):], misuse) ||
		strings.HasPrefix(text[len(name):], "(") && strings.Contains(text, misuse) {
		_, rest, _ := strings.Cut(text, misuse)
		if kind := typeAtStart(rest); kind != "" {
			return name + misuse + ":" + kind
		}
		for _, reason := range []string{"index should not be negative", "index too large", "expected an object", "expected an array", "invalid number"} {
			if strings.Contains(rest, reason) {
				return name + misuse + " this value: " + reason
			}
		}
		return name + misuse + " this value"
	}
	end := strings.IndexAny(text+":", `:("[{-0123456789`)
	words := strings.TrimSpace(text[:end])
	if words == "error" || words == "halt error" {
		return "the program raised an error"
	}
	if kind := typeAtStart(text[end:]); kind != "" {
		return words + ":" + kind
	}
	return words
}

// typeAtStart returns " string" for a text such as `: string ("a")`, and "" if it names no type.
func typeAtStart(text string) string {
	for _, kind := range []string{" null", " boolean", " number", " string", " array", " object"} {
		if strings.HasPrefix(text, ":"+kind) {
			return kind
		}
	}
	return ""
}
