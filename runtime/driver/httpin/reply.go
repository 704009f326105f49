package httpin

import (
	"bytes"
	"io"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// maxUnsignedBody is the most that is read for a caller whose signature has not been looked at.
const maxUnsignedBody = 64 << 10

// triesUnsigned reports whether an unsigned rule may answer r.
func (l *listener) triesUnsigned(r *request, g *auth.Guard) bool {
	return len(g.Unsigned) > 0 && r.Length <= int64(min(l.limit, maxUnsignedBody)) && g.AdmitsUnsigned(r.Request)
}

// answerUnsigned returns the answer of an unsigned rule. If there is none, r can still be read from its start.
func (l *listener) answerUnsigned(r *request, g *auth.Guard) (_ answer, answered bool) {
	limit := min(l.limit, maxUnsignedBody)
	body, err := io.ReadAll(io.LimitReader(r.Body, int64(limit)+1))
	if err != nil {
		return l.refuse(r, err), true
	}
	if len(body) > limit {
		r.Body = &rewound{start: body, rest: r.Body}
		return answer{}, false
	}
	r.Body = bytes.NewReader(body)
	seen := *r
	seen.Header = slices.Clone(r.Header)
	g.Strip(&seen.Request)
	m := message.New(body)
	l.describe(m, &seen)
	response := l.respond(g.Unsigned, &seen, m)
	if response == nil {
		return answer{}, false
	}
	return answerOf(response), true
}

// rewound is a body whose start has been read once. [io.MultiReader] would add to the size of every relay.
type rewound struct {
	start []byte
	rest  io.Reader
}

func (r *rewound) Read(p []byte) (int, error) {
	if len(r.start) == 0 {
		return r.rest.Read(p)
	}
	n := copy(p, r.start)
	r.start = r.start[n:]
	return n, nil
}

// respond returns what the first of rules that holds makes of r, or nil.
func (l *listener) respond(rules auth.Rules, r *request, m *message.Message) *auth.Response {
	source := l.in.Settings()
	m.Source, m.Protocol = source.Name, source.Type
	response := rules.Answer(r.Request, m)
	if response != nil && response.Err != nil {
		l.failedReplies.Log("error", response.Err)
	}
	return response
}

func answerOf(r *auth.Response) answer {
	if r.Err != nil {
		return status(500, "", "reply_failed", nil)
	}
	return answer{Code: r.Code, Header: r.Header, Body: r.Body}
}
