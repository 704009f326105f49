package azure

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// TooLarge is the name of the error for a message past the service's limits.
const TooLarge = "message_too_large"

// busyPause is how long Azure asks a throttled client to wait.
const busyPause = 10 * time.Second

// A Refusal is a failure to get a token that trying again will not mend.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }

// NonRetriable makes the SDKs return the error as it is.
func (Refusal) NonRetriable() {}

// A Service is a driver's type, such as servicebus.
type Service string

// The SDKs' errors do not unwrap, and often give a refusal the code connlost. The cause is only in their text.
var (
	condition = regexp.MustCompile(`Condition: [\w.:]+:([\w-]+),`)
	status    = regexp.MustCompile(`status code (\d+)`)
	code      = regexp.MustCompile(`^\((\w+)\): `)

	statusNames = map[string]string{"401": "unauthorized", "404": "notfound", "408": "timeout", "503": "server-busy"}
)

// Error describes what a call of the SDK returned, which may be nil.
func (s Service) Error(err error) error {
	if _, described := errors.AsType[*driver.Error](err); described || err == nil {
		return err
	}
	if errors.As(err, new(Refusal)) {
		return s.Fail("credentials", err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return s.Fail("timeout", err)
	}
	text := err.Error()
	names := slices.DeleteFunc([]string{find(condition, text), statusNames[find(status, text)], find(code, text)}, func(name string) bool { return name == "" })
	if len(names) == 0 {
		return s.Fail("connlost", err)
	}
	return s.fail(slices.Compact(names), err)
}

func find(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// Fail returns the error with a name.
func (s Service) Fail(name string, cause error) error { return s.fail([]string{name}, cause) }

// fail takes the class from the first of names that has one, and makes a tag of each up to there.
func (s Service) fail(names []string, cause error) error {
	e := &driver.Error{Detail: code.ReplaceAllString(cause.Error(), ""), Err: &failure{s, names[0], cause}}
	for _, name := range names {
		e.Tags = append(e.Tags, string(s)+":"+name)
		switch name {
		case "connlost", "closed", "detach-forced":
			e.Tags = append(e.Tags, "connect")
		case "timeout":
			e.Class = driver.Timeout
		case "server-busy", "resource-limit-exceeded":
			e.Class, e.RetryAfter, e.Tags = driver.RateLimited, busyPause, append(e.Tags, "429")
		case "unauthorized-access":
			e.Class, e.Refusal, e.Tags = driver.Permanent, true, append(e.Tags, string(s)+":unauthorized")
		case "not-found":
			e.Class, e.Refusal, e.Tags = driver.Permanent, true, append(e.Tags, string(s)+":notfound")
		case "notfound", "unauthorized", "credentials", "entity-disabled":
			e.Class, e.Refusal = driver.Permanent, true
		case TooLarge, "message-size-exceeded", "not-allowed", "argument-error":
			e.Class = driver.Permanent
		default:
			continue
		}
		return e
	}
	e.Tags = append(e.Tags, "5xx")
	return e
}

type failure struct {
	service Service
	name    string
	cause   error
}

func (f *failure) Error() string { return string(f.service) + ": " + f.name }
func (f *failure) Unwrap() error { return f.cause }

// Is reports whether an error that a [Service] has described has one of names.
func Is(err error, names ...string) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && slices.Contains(names, f.name)
}
