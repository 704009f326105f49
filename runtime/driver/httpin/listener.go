// Package httpin is the source that takes messages as HTTP requests.
//
// A caller is answered with what became of its message, so a 2xx means that it
// is safe and a 5xx that it should be sent again. A caller that hangs up
// cancels nothing. The rules for that are kept apart from the library that
// moves the bytes.
package httpin

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/forward"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxIDBytes = 256
	offerEvery = 100 * time.Millisecond
)

type (
	request = httpport.Request
	answer  = httpport.Answer
)

// A listener holds the rules of one source.
type listener struct {
	settings settings.HTTPListen
	methods  []string
	options  []auth.Option

	host      *driver.Host
	guard     atomic.Pointer[auth.Guard]
	strangers *host.LogSummary

	in          driver.Intake
	limit       int
	promise     promise
	space       driver.BodySpace
	credentials *forward.CredentialFilter
}

func newListener(s settings.HTTPListen, options []auth.Option) *listener {
	l := &listener{settings: s.WithDefaults(), options: options}
	for _, method := range l.settings.Methods {
		l.methods = append(l.methods, strings.ToUpper(method))
	}
	return l
}

func (l *listener) open(h *driver.Host) error {
	l.host, l.strangers = h, h.Warnings("request is unauthorized", "if the caller is yours, correct its credential", time.Minute)
	g, err := auth.Open(h, l.options...)
	l.guard.Store(g)
	return err
}

func (l *listener) attach(in driver.Intake) {
	l.in, l.limit, l.promise = in, in.MaxBodyBytes(settings.BodyLimit), promiseOf(l.host, in.Settings())
	l.credentials, l.space = forward.NewCredentialFilter(l.host, in.Settings()), driver.SpaceInBuffer(l.host, in)
}

var errMethod = errors.New("the method is not allowed")

// screen refuses what serve would refuse without reading the body.
func (l *listener) screen(r *request) (a answer, refused bool) {
	g := l.guard.Load()
	if rules, ok := g.Replier.(replier); ok && rules.triesUnsigned(l, r, g) {
		return a, false
	}
	_, err := l.admit(r, g)
	if _, denied := errors.AsType[denial](err); err == nil || denied && r.Length < 0 {
		return a, false
	}
	return l.refuse(r, err), true
}

func (l *listener) serve(r *request) answer {
	g := l.guard.Load()
	rules, replies := g.Replier.(replier)
	if replies && rules.triesUnsigned(l, r, g) {
		if a, answered := rules.answerUnsigned(l, r, g); answered {
			return a
		}
	}
	rd := reading{Claim: driver.Claim{Space: l.space, Patience: reserveWait}, limit: l.limit}
	if 0 <= r.Length && r.Length <= borrowedBody && !isGzip(r) {
		rd.arena = arenas.Get().(*message.Arena)
	}
	defer rd.release()
	body, err := l.receive(r, g, &rd)
	if err != nil {
		return l.refuse(r, err)
	}
	if rd.arena == nil { // the message is not borrowed, so nothing else copies its header
		r.Header = slices.Clone(r.Header)
	}
	m := rd.newMessage(body)
	l.describe(m, r)
	if !replies {
		return l.deliver(m, &rd)
	}
	reply, alone := rules.answerSigned(l, r, g, m)
	if alone {
		return reply
	}
	a := l.deliver(m, &rd)
	if reply.Code == 0 || a.Code >= 300 {
		return a
	}
	return reply
}

// deliver hands m to the relay, and answers with what became of it.
func (l *listener) deliver(m *message.Message, rd *reading) answer {
	id, w := m.ID(), newWaiter()
	err := l.offer(m, w, rd.Holds())
	if given := m.ID(); given != id { // by the source's template
		id = strings.Clone(given)
	}
	rd.release()
	if errors.Is(err, driver.ErrBusy) {
		return busy(id, err)
	} else if err != nil {
		return l.promise.answer(id, driver.Outcome{Status: driver.Failed, Err: l.host.Masker.MaskError(err)})
	}
	outcome, end := w.wait(l.promise.wait, l.promise.replier == "")
	if end != settled {
		return l.promise.overdue(id, end == promised)
	}
	return l.promise.answer(id, outcome)
}

// offer gives a large message some time to find room: it has waited its turn to be read, and is costly to send again.
func (l *listener) offer(m *message.Message, w *waiter, large bool) error {
	err := driver.Offer(l.in, m, w)
	for waited := time.Duration(0); large && errors.Is(err, driver.ErrBusy) && waited < reserveWait; waited += offerEvery {
		time.Sleep(offerEvery)
		err = driver.Offer(l.in, m, w)
	}
	return err
}

// A denial is the guard's reason for refusing a request.
type denial struct{ error }

// admit judges a request by its headers.
func (l *listener) admit(r *request, g *auth.Guard) (auth.Pending, error) {
	if !slices.Contains(l.methods, r.Method) {
		return nil, errMethod
	}
	if r.Length > int64(l.limit) {
		return nil, tooLarge(l.limit)
	}
	pending, err := g.Admit(r.Request)
	if err != nil {
		return nil, denial{err}
	}
	return pending, nil
}

// receive returns the decoded body of a request that passes the guard. Size is
// judged first, and yet no memory is spent on a caller whose headers fail.
func (l *listener) receive(r *request, g *auth.Guard, rd *reading) ([]byte, error) {
	pending, err := l.admit(r, g)
	if err != nil {
		if _, denied := errors.AsType[denial](err); denied && r.Length < 0 && rd.overflows(r.Body) {
			return nil, tooLarge(l.limit)
		}
		return nil, err
	}
	body, err := rd.read(r)
	if err != nil {
		return nil, err
	}
	if err := pending.Verify(body); err != nil {
		return nil, denial{err}
	}
	g.Strip(&r.Request)
	return rd.decode(r, body, len(pending) > 0)
}

// refuse closes the connection, or the answer could wait for a body that nobody wants.
func (l *listener) refuse(r *request, err error) answer {
	var a answer
	switch denied, isDenial := errors.AsType[denial](err); {
	case errors.Is(err, errMethod):
		return status(405, "", "method_not_allowed", nil).With("Allow", strings.Join(l.methods, ", "))
	case errors.Is(err, driver.ErrBusy):
		a = busy("", err)
	case errors.Is(err, errTooLarge):
		l.in.Reject("too_large", false, err)
		a = status(413, "", "too_large", err)
	case errors.Is(denied.error, auth.ErrUndecided):
		a = busy("", auth.ErrUndecided)
	case isDenial:
		l.in.Reject("unauthorized", false, err)
		l.strangers.Log("remote_addr", r.RemoteAddr, "reason", err)
		a = status(401, "", "unauthorized", nil).With("Www-Authenticate", "Bearer")
	default:
		l.in.Reject("invalid", false, err)
		a = status(400, "", "bad_request", err)
	}
	return a.With("Connection", "close")
}

func (l *listener) describe(m *message.Message, r *request) {
	m.Subject = r.Path
	m.Header = l.credentials.Header(r.Header)
	m.SetContentType(m.Header.Get("Content-Type"))
	m.SetAttributes(
		value.Member{Key: "http.method", Value: value.String(r.Method)},
		value.Member{Key: "http.path", Value: value.String(r.Path)},
		value.Member{Key: "remote_addr", Value: value.String(r.RemoteAddr)},
	)
	auth.SetClaims(m, r.Claims)
	if query := l.credentials.Query(r.Query); query != "" {
		m.SetAttribute("http.query", value.String(query))
	}
	if key := m.Header.Get("Idempotency-Key"); key != "" && len(key) <= maxIDBytes {
		m.SetID(key)
		m.SetAttribute("idempotency_key", value.String(key))
	}
}
