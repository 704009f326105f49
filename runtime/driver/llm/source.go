// Package llm is the LLM proxy: a source that serves OpenAI's Chat Completions
// API, and a destination that has a model answer such requests.
//
// Either works without the other. Together they stream: the caller travels in
// the context of its deliveries, and the first attempt that has something to say
// writes to it. Until then the relay may retry and fall back as for any message.
package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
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
	maxDiscard = 64 << 20
	// roomWait is how long a large body waits for room in the buffer.
	roomWait = 5 * time.Second
	// patience is how long a caller has to take a write.
	patience = time.Minute
)

// Listen returns a source that makes a message of each request for a completion.
func Listen(s settings.OpenAIListen, options ...auth.Option) driver.Source {
	s = s.WithDefaults()
	return &source{settings: s, options: options}
}

type source struct {
	settings settings.OpenAIListen
	options  []auth.Option

	host        *driver.Host
	port        *httpport.Port
	guard       atomic.Pointer[auth.Guard]
	strangers   *host.LogSummary
	in          driver.Intake
	credentials *forward.CredentialFilter
	running     chan struct{} // another part may start the port before this one runs
}

func (*source) WaitsForReply() {}

func (*source) Listens() {}

func (s *source) Open(h *driver.Host) error {
	s.host, s.strangers, s.running = h, h.Warnings("request is unauthorized",
		"if the caller is yours, correct its credential", time.Minute), make(chan struct{})
	g, err := auth.Open(h, s.options...)
	if err == nil {
		s.guard.Store(g)
		s.port, err = httpport.Open(h, s.settings.Listen, s.settings.Prefix(), g, s)
	}
	return err
}

func (s *source) Reload(next driver.Source) (func(), error) {
	g, err := auth.Open(s.host, next.(*source).options...)
	if err != nil {
		return nil, err
	}
	renew, err := s.port.Renew(g)
	return func() {
		s.guard.Store(g)
		renew()
	}, err
}

func (s *source) Run(ctx context.Context, in driver.Intake) error {
	s.in, s.credentials = in, forward.NewCredentialFilter(s.host, in.Settings())
	close(s.running)
	return s.port.Run(ctx)
}

func (s *source) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	<-s.running
	if p := s.serve(w, r); p != nil {
		w.Header().Set("Connection", "close") // or the answer could wait for a body that nobody wants
		p.write(w)
		// A client that is still sending would see a broken pipe in place of the answer.
		if http.NewResponseController(w).Flush() == nil {
			_, _ = io.CopyN(io.Discard, r.Body, maxDiscard) // the port's read deadline ends a slow one
		}
	}
}

// serve answers a request, or returns why it is refused.
func (s *source) serve(w http.ResponseWriter, r *http.Request) *problem {
	from, p := s.admit(r)
	if p != nil {
		return p
	}
	switch endpoint := strings.TrimPrefix(r.URL.Path, s.settings.Prefix()); {
	case endpoint == "models" && r.Method == http.MethodGet:
		s.listModels(w)
		return nil
	case endpoint == "chat/completions" && r.Method == http.MethodPost:
		return s.complete(w, r, from)
	case endpoint == "models":
		w.Header().Set("Allow", http.MethodGet)
	case endpoint == "chat/completions":
		w.Header().Set("Allow", http.MethodPost)
	default:
		return &problem{status: 404, code: "unknown_url", text: fmt.Sprintf("only %smodels and %[1]schat/completions are served", s.settings.Prefix())}
	}
	return &problem{status: 405, code: "method_not_allowed", text: "the method must be " + w.Header().Get("Allow")}
}

// admit returns r without its credentials.
func (s *source) admit(r *http.Request) (*auth.Request, *problem) {
	g, request := s.guard.Load(), httpport.RequestOf(r)
	switch _, err := g.Admit(request); { // the compiler allows no check of a body here
	case errors.Is(err, auth.ErrUndecided):
		return nil, &problem{status: 503, code: "unavailable", text: auth.ErrUndecided.Error()}
	case err != nil:
		s.in.Reject("unauthorized", false, err)
		s.strangers.Log("remote_addr", r.RemoteAddr, "reason", err)
		return nil, &problem{status: 401, code: "invalid_api_key", text: "the API key is missing or wrong"}
	}
	g.Strip(&request)
	request.Header = s.credentials.Header(request.Header).Without("Openai-Organization").Without("Openai-Project")
	return &request, nil
}

func (s *source) listModels(w http.ResponseWriter) {
	list := []byte(`{"object":"list","data":[`)
	for _, name := range s.settings.Models {
		list = append(value.AppendString(append(list, `{"id":`...), name), `,"object":"model","created":0,"owned_by":"hikyaku"},`...)
	}
	respond(w, http.StatusOK, message.TypeJSON, append(value.Close(list, ']'), '}'))
}

func (s *source) complete(w http.ResponseWriter, r *http.Request, from *auth.Request) *problem {
	ctx, leave := context.WithTimeout(r.Context(), s.settings.Timeout)
	defer leave()
	c := newCaller(ctx, w, s.host)
	if p := s.offer(c, r, from); p != nil {
		return p
	}
	c.wait()
	return nil
}

// offer reads a request, and hands it to the relay with c as its ack.
func (s *source) offer(c *caller, r *http.Request, from *auth.Request) *problem {
	limit := s.in.MaxBodyBytes(settings.OpenAIBodyLimit)
	claim := driver.Claim{Space: driver.SpaceInBuffer(s.host, s.in), Patience: roomWait}
	defer claim.Release()
	body, err := read(c.w, r, &claim, limit)
	request, _ := value.Parse(value.View(body))
	switch {
	case errors.Is(err, driver.ErrTooLarge):
		return s.reject("too_large", &problem{status: 413, code: "request_too_large", text: fmt.Sprintf("the body is larger than max_body_bytes (%d)", limit)})
	case errors.As(err, new(driver.NoRoomError)):
		return overloaded
	case err != nil:
		return s.reject("invalid", &problem{status: 400, code: "bad_request", text: "the body did not arrive whole"})
	case request.Kind() != value.KindObject:
		return s.reject("invalid", &problem{status: 400, code: "invalid_json", text: "the body is not a JSON object"})
	}
	if _, ok := request.At("messages").Index(0); !ok {
		return s.reject("invalid", &problem{status: 400, code: "missing_messages", text: "messages must hold a message"})
	}
	c.streams, c.wantsUsage = request.At("stream").Bool(), request.At("stream_options", "include_usage").Bool()
	m := message.New(body)
	m.Subject, m.Header = strings.Clone(request.At("model").Text()), from.Header
	auth.SetClaims(m, from.Claims)
	m.SetContentType(message.TypeJSON)
	m.SetAttribute("openai.model", value.String(m.Subject))
	m.SetAttribute("openai.stream", value.Bool(c.streams))
	m.SetAttribute("openai.endpoint", value.String("chat.completions"))
	m.SetAttribute("remote_addr", value.String(r.RemoteAddr))
	if key := from.Header.Get("Idempotency-Key"); key != "" && len(key) <= maxIDBytes {
		m.SetID(key)
		m.SetAttribute("idempotency_key", value.String(key))
	}
	c.w.Header().Set("X-Request-Id", strings.Clone(m.ID()))
	if err := driver.Offer(s.in, m, c); errors.Is(err, driver.ErrBusy) {
		return overloaded
	} else if err != nil {
		return &problem{status: 503, code: "unavailable", text: s.host.Masker.Mask(err.Error())}
	}
	return nil
}

func (s *source) reject(reason string, p *problem) *problem {
	s.in.Reject(reason, false, errors.New(p.text))
	return p
}

// read returns the body, with room in the buffer for a large one.
func read(w http.ResponseWriter, r *http.Request, claim *driver.Claim, limit int) ([]byte, error) {
	if r.ContentLength > int64(limit) {
		return nil, driver.ErrTooLarge
	} else if r.ContentLength >= 0 {
		limit = int(r.ContentLength)
	}
	paced := httpport.Request{Length: r.ContentLength, Body: r.Body}
	paced.Pace(http.NewResponseController(w))
	return claim.ReadAll(r.Context(), paced.Body, limit)
}
