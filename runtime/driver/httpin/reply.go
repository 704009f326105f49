package httpin

import (
	"bytes"
	"io"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// maxUnsignedBody is the most that is read for a caller whose signature has not been looked at.
const maxUnsignedBody = 64 << 10

// A replier applies the rules of a guard. It is an interface so that a relay without rules links none of this file.
type replier interface {
	triesUnsigned(*listener, *request, *auth.Guard) bool
	answerUnsigned(*listener, *request, *auth.Guard) (_ answer, answered bool)
	answerSigned(*listener, *request, *auth.Guard, *message.Message) (_ answer, alone bool)
}

type replies struct{ failures *host.LogSummary }

// Replies makes a listener apply the rules that its other options add.
func Replies(h *host.Host, g *auth.Guard) error {
	g.Replier = &replies{h.Warnings("a reply could not be made", "correct the rule's template, or narrow its condition", time.Minute)}
	return nil
}

// answerSigned returns the answer of a rule, and whether the request ends with it. Otherwise
// the answer, unless it is zero, is to replace one of success.
func (p *replies) answerSigned(l *listener, r *request, g *auth.Guard, m *message.Message) (_ answer, alone bool) {
	response := p.respond(l, g.Signed, r, m)
	if response == nil || response.Deliver && response.Err != nil {
		return answer{}, false
	}
	return answerOf(response), !response.Deliver
}

// triesUnsigned reports whether an unsigned rule may answer r.
func (*replies) triesUnsigned(l *listener, r *request, g *auth.Guard) bool {
	return len(g.Unsigned) > 0 && r.Length <= int64(min(l.limit, maxUnsignedBody)) && g.AdmitsUnsigned(r.Request)
}

// answerUnsigned returns the answer of an unsigned rule. If there is none, r can still be read from its start.
func (p *replies) answerUnsigned(l *listener, r *request, g *auth.Guard) (_ answer, answered bool) {
	limit := min(l.limit, maxUnsignedBody)
	body, err := io.ReadAll(io.LimitReader(r.Body, int64(limit)+1))
	if err != nil {
		return l.refuse(r, err), true
	}
	if len(body) > limit {
		r.Body = io.MultiReader(bytes.NewReader(body), r.Body)
		return answer{}, false
	}
	r.Body = bytes.NewReader(body)
	seen := *r
	seen.Header = slices.Clone(r.Header)
	g.Strip(&seen.Request)
	m := message.New(body)
	l.describe(m, &seen)
	response := p.respond(l, g.Unsigned, &seen, m)
	if response == nil {
		return answer{}, false
	}
	return answerOf(response), true
}

// respond returns what the first of rules that holds makes of r, or nil.
func (p *replies) respond(l *listener, rules auth.Rules, r *request, m *message.Message) *auth.Response {
	source := l.in.Settings()
	m.Source, m.Protocol = source.Name, source.Type
	response := rules.Answer(r.Request, m)
	if response != nil && response.Err != nil {
		p.failures.Log("error", response.Err)
	}
	return response
}

func answerOf(r *auth.Response) answer {
	if r.Err != nil {
		return status(500, "", "reply_failed", nil)
	}
	return answer{Code: r.Code, Header: r.Header, Body: r.Body}
}
