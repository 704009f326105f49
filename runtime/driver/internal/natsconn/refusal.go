package natsconn

import (
	"errors"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// A Watch hears if the server refuses a publish to one subject. The server says
// so apart from any reply, and names only the subject.
type Watch struct {
	// Refused is closed once Err is set.
	Refused chan struct{}
	Err     error

	subject string
	users   int
}

// Watch must be called before the publish, and its result passed to Unwatch.
func (c *Conn) Watch(subject string) *Watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watches[subject]
	if w == nil {
		w = &Watch{Refused: make(chan struct{}), subject: subject}
		c.watches[subject] = w
	}
	w.users++
	return w
}

// Unwatch ends one use of w.
func (c *Conn) Unwatch(w *Watch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.users--; w.users == 0 && c.watches[w.subject] == w {
		delete(c.watches, w.subject)
	}
}

func (c *Conn) handle(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handled = err
	if errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
		c.End(err)
	}
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	refusal := driver.Refuse(err, "nats:permissions")
	_, rest, publish := strings.Cut(err.Error(), "for Publish to ")
	if !publish {
		c.End(refusal)
		return
	}
	quoted, _ := strconv.QuotedPrefix(rest) // with no subject, it matches no watch
	subject, _ := strconv.Unquote(quoted)
	if w := c.watches[subject]; w != nil {
		w.Err = refusal
		close(w.Refused)
		delete(c.watches, subject)
	}
}

// Classify describes the error of a publish for the retry policy.
func Classify(err error) error {
	if errors.Is(err, nats.ErrMaxPayload) {
		return driver.Fail(driver.Permanent, err, "nats:max_payload")
	}
	return err
}
