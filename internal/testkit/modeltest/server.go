// Package modeltest serves models on loopback, for tests.
//
// [NewServer] speaks System One on any path. [NewChatServer] speaks the APIs of
// OpenAI, Anthropic, Gemini and Ollama, each on its own path. Both record what
// they are asked, and answer from a script.
package modeltest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// Tokens is what every answer says that it cost, input and output together.
const Tokens = inputTokens + outputTokens

const inputTokens, outputTokens = 140, 10

// A Reply says how to answer one request. The zero Reply chooses the first
// option with p=0.9, and answers every yes-or-no question with 0.1.
type Reply struct {
	// Choice is the option that wins, even if the question has no such option.
	Choice string
	// P holds probabilities by option, or by the id of a yes-or-no question,
	// such as "follow_up". Options that it leaves out share what is left.
	P map[string]float64
	// Text is what a chat model says, word by word if it is asked to stream.
	Text string
	// Arguments, if set, are those of a call of the tool named [Tool], which follows the text.
	Arguments string
	// Cut ends a stream after its first word, and Stall leaves it open there.
	Cut, Stall bool

	// Status and Body, if either is set, are sent in place of an answer.
	Status int
	Body   string
	Header http.Header
	// Hang sends nothing until the client leaves or the test ends.
	Hang bool
}

// A Request is what a server was sent.
type Request struct {
	Path   string
	Query  string
	Header http.Header
	Body   string
	// Remote is the client's address, which tells its connections apart.
	Remote string
}

// A Server is closed when its test ends.
type Server struct {
	URL string

	answer func(Request, Reply) (any, error)
	ended  chan struct{}
	left   atomic.Int32

	mu       sync.Mutex
	next     func(Request) Reply
	requests []Request
}

func start(t testing.TB, answer func(Request, Reply) (any, error), script []Reply) *Server {
	s := &Server{answer: answer, ended: make(chan struct{})}
	s.Script(script...)
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.ended)
		server.Close()
	})
	return s
}

// Script sets the replies to the next requests. The last one repeats.
func (s *Server) Script(replies ...Reply) {
	s.Handle(func(Request) (r Reply) {
		if len(replies) > 0 {
			r = replies[0]
		}
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return r
	})
}

// Handle replaces the script with f, which is called for one request at a time.
func (s *Server) Handle(f func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next = f
}

// Requests returns all that have arrived, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) record(r Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	return s.next(r)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := Request{Path: r.URL.Path, Query: r.URL.RawQuery, Header: r.Header, Body: string(body), Remote: r.RemoteAddr}
	reply := s.record(request)
	w.Header().Set("Content-Type", "application/json")
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	switch {
	case reply.Hang:
		s.hang(r)
	case reply.Status != 0 || reply.Body != "":
		w.WriteHeader(max(reply.Status, http.StatusOK))
		_, _ = io.WriteString(w, reply.Body)
	case streams(request):
		w.Header().Set("Content-Type", "text/event-stream")
		first, rest := chatEvents(request, reply)
		_, _ = io.WriteString(w, first)
		_ = http.NewResponseController(w).Flush()
		if reply.Stall {
			s.hang(r)
		} else if !reply.Cut {
			_, _ = io.WriteString(w, rest)
		}
	default:
		answer, err := s.answer(request, reply)
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			answer = object{"error": object{"message": err.Error()}}
		}
		_ = json.NewEncoder(w).Encode(answer) // the client may have left
	}
}

func (s *Server) hang(r *http.Request) {
	select {
	case <-r.Context().Done():
		s.left.Add(1)
	case <-s.ended:
	}
	panic(http.ErrAbortHandler)
}

// Left returns how many clients gave up on a reply that hung or stalled.
func (s *Server) Left() int { return int(s.left.Load()) }

type object = map[string]any
