// Package jsonpath reads a small subset of JSONPath, and redacts what it selects.
//
// A path is $ followed by any of .k, ['k'], [0], [*], .* and ..k.
package jsonpath

import (
	"strconv"
	"strings"
	"unicode"
)

// A Path selects values in a JSON document. The zero Path selects the root.
type Path struct{ steps []step }

type step struct {
	selects selector
	deep    bool // at any depth below
	key     string
	index   int
}

type selector uint8

const (
	byKey selector = iota
	byIndex
	everything
)

// A SyntaxError is a mistake at a byte offset in a path.
type SyntaxError struct {
	Offset  int
	Message string
}

func (e *SyntaxError) Error() string { return e.Message }

// Parse reads a path. Its error is a [*SyntaxError].
func Parse(text string) (Path, error) {
	if !strings.HasPrefix(text, "$") {
		return Path{}, &SyntaxError{0, "a JSONPath starts with $, as in $.card.number"}
	}
	var path Path
	for p := (parser{text, 1}); p.at < len(text); {
		s, err := p.step()
		if err != nil {
			return Path{}, err
		}
		path.steps = append(path.steps, s)
	}
	return path, nil
}

type parser struct {
	text string
	at   int
}

func (p *parser) take(prefix string) bool {
	found := strings.HasPrefix(p.text[p.at:], prefix)
	if found {
		p.at += len(prefix)
	}
	return found
}

func (p *parser) takeWhile(wanted func(rune) bool) string {
	rest := p.text[p.at:]
	taken := rest[:len(rest)-len(strings.TrimLeftFunc(rest, wanted))]
	p.at += len(taken)
	return taken
}

func (p *parser) fail(message string) error { return &SyntaxError{p.at, message} }

func (p *parser) step() (s step, err error) {
	s.deep = p.take("..")
	switch {
	case p.take("["):
		err = p.bracket(&s)
	case !s.deep && !p.take("."):
		err = p.fail("expected . or [; a key with spaces or punctuation is written ['like this']")
	case p.take("*"):
		s.selects = everything
	default:
		if s.key = p.takeWhile(inName); s.key == "" {
			err = p.fail("expected a key or * after the dot")
		}
	}
	return s, err
}

func inName(r rune) bool { return !unicode.IsSpace(r) && !strings.ContainsRune(`.[]()*?,'"\`, r) }

func (p *parser) bracket(s *step) (err error) {
	p.takeWhile(unicode.IsSpace)
	switch start := p.at; {
	case p.take("*"):
		s.selects = everything
	case p.take("'"), p.take(`"`):
		if s.key, err = p.quoted(p.text[start]); err != nil {
			return err
		}
	default:
		s.selects = byIndex
		if s.index, err = strconv.Atoi(p.takeWhile(unicode.IsDigit)); err != nil {
			return &SyntaxError{start, "expected a quoted key, an index from 0, or *"}
		}
	}
	p.takeWhile(unicode.IsSpace)
	if !p.take("]") {
		return p.fail("expected ]; slices, unions and filters are not supported")
	}
	return nil
}

func (p *parser) quoted(quote byte) (string, error) {
	var key []byte
	for opened := p.at - 1; !p.take(string(quote)); p.at++ {
		if p.take(`\`) && p.at < len(p.text) && !strings.Contains(`\'"`, p.text[p.at:p.at+1]) {
			return "", p.fail("a backslash can escape only a quote or a backslash")
		}
		if p.at == len(p.text) {
			return "", &SyntaxError{opened, "the quote is not closed"}
		}
		key = append(key, p.text[p.at])
	}
	return string(key), nil
}
