package cel

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Filter returns a condition whose errors say where it is and which fields it concerns. Those
// are the ones that it reads, written as in msg.json.a or msg.headers["X-A"].
func Filter(place string, holds message.Condition, fields ...string) message.Condition {
	return func(m *message.Message) (bool, error) {
		ok, err := holds(m)
		if err != nil {
			return false, message.Locate(place, newConditionError(err, fields, m))
		}
		return ok, nil
	}
}

// When is [Filter] for a condition that a missing field makes false.
func When(place string, holds message.Condition, fields ...string) message.Condition {
	return func(m *message.Message) (bool, error) {
		ok, err := holds(m)
		if _, missing := err.(*missingKeyError); err != nil && !missing { //nolint:errorlint // it is not wrapped yet
			return false, message.Locate(place, newConditionError(err, fields, m))
		}
		return ok && err == nil, nil
	}
}

type conditionError struct {
	err     error
	fields  []string
	notJSON bool // the body
}

func newConditionError(err error, fields []string, m *message.Message) *conditionError {
	return &conditionError{err, fields, len(m.Body()) > 0 && !m.JSON(nil).Valid()}
}

func (e *conditionError) Unwrap() error { return e.err }

func (e *conditionError) Error() string {
	const most = 4
	if missing, ok := errors.AsType[*missingKeyError](e.err); ok && missing.key != "" {
		test := presenceTest(missing.key, e.fields)
		if e.notJSON && strings.Contains(test, "msg.json") {
			return fmt.Sprintf("%v, since the body is not JSON; have the sender send JSON, or convert the body and then use a filter step", e.err)
		}
		return fmt.Sprintf("%v; if it may be absent, write %s && ...", e.err, test)
	}
	switch {
	case len(e.fields) > most:
		return fmt.Sprintf("%v, reading %s and others", e.err, strings.Join(e.fields[:most], ", "))
	case len(e.fields) > 0:
		return fmt.Sprintf("%v, reading %s", e.err, strings.Join(e.fields, ", "))
	}
	return e.err.Error()
}

// presenceTest returns the CEL that tests for the first of fields that has the key, from that key down.
func presenceTest(key string, fields []string) string {
	for _, field := range fields {
		var tests []string
		for at := len("msg"); at < len(field); {
			name, size := firstKey(field[at:])
			switch {
			case at == len("msg"), name != key && tests == nil:
			case field[at] == '.':
				tests = append(tests, "has("+field[:at+size]+")")
			default:
				tests = append(tests, strconv.Quote(name)+" in "+field[:at])
			}
			at += size
		}
		if tests != nil {
			return strings.Join(tests, " && ")
		}
	}
	return "has(x." + key + ")" // of a macro's variable
}

// firstKey reads the .key or ["key"] that text starts with.
func firstKey(text string) (key string, size int) {
	if quoted, err := strconv.QuotedPrefix(text[1:]); err == nil {
		key, _ = strconv.Unquote(quoted)
		return key, len(quoted) + len("[]")
	}
	size = strings.IndexAny(text[1:]+".", ".[") + 1
	return text[1:size], size
}
