package httpin

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/forward"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var jsonHeader = message.Header{{Name: "Content-Type", Value: message.TypeJSON}}

func status(code int, id, status string, err error) answer {
	body := value.AppendString(append(make([]byte, 0, 64), `{"id":`...), id)
	body = value.AppendString(append(body, `,"status":`...), status)
	if err != nil {
		body = value.AppendString(append(body, `,"error":`...), err.Error())
	}
	return answer{Code: code, Header: jsonHeader, Body: append(body, "}\n"...)}
}

func busy(id string, why error) answer { return status(503, id, "busy", why).With("Retry-After", "1") }

// A promise is what a source's callers wait for: the outcome, unless one of its fields says otherwise.
type promise struct {
	accepted bool            // a place in the buffer
	replier  string          // the reply of this destination
	replies  *forward.Policy // of that destination
	wait     time.Duration
}

func promiseOf(h *driver.Host, s *settings.Source) promise {
	p := promise{accepted: s.Ack == "accepted", wait: s.CallerWait()}
	if s.Respond != nil {
		p.replier = s.Respond.From
	}
	p.replies = forward.Of(h.Relay, p.replier)
	return p
}

func (p promise) answer(id string, o driver.Outcome) answer {
	name := o.Status.String()
	switch {
	case o.Duplicate:
		return status(200, id, "duplicate", nil)
	case o.Accepted:
		return status(202, id, "accepted", nil)
	case o.Status == driver.Failed && p.accepted:
		return status(503, id, name, o.Err).With("Retry-After", "1")
	case o.Status == driver.Failed:
		return status(503, id, name, o.Err).With("Retry-After", "5")
	case o.Reply != nil && o.Reply.Dropped:
		return status(202, id, name, fmt.Errorf("the reply from %q could not be passed on whole", p.replier))
	case o.Reply != nil:
		return answer{Code: cmp.Or(o.Reply.Status, 200), Header: p.replies.Reply(o.Reply.Header), Body: o.Reply.Body}
	case o.Invalid:
		return status(422, id, name, o.Err)
	case o.Status == driver.DeadLettered && p.replier != "":
		return status(502, id, name, o.Err)
	case o.Status == driver.DeadLettered:
		return status(202, id, name, o.Err)
	case p.replier != "":
		return status(202, id, name, fmt.Errorf("there is no reply from %q", p.replier))
	}
	return status(200, id, name, o.Err)
}

// overdue is the answer when the wait is over first.
func (p promise) overdue(id string, onDisk bool) answer {
	switch {
	case onDisk:
		return status(202, id, "pending", nil)
	case p.accepted:
		return busy(id, errors.New("the buffer did not take the message in time"))
	case p.replier != "":
		return status(504, id, "pending", fmt.Errorf("there is no reply from %q after %v", p.replier, p.wait))
	}
	return status(503, id, "pending", errors.New("the message is neither delivered nor on disk yet")).With("Retry-After", "5")
}
