// Package chat is the contract between the model destination and the models
// that answer for it. It reads OpenAI's requests, and links no provider.
package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Model continues conversations. It is safe for concurrent use.
type Model interface {
	// Name is provider/name, as in the spec.
	Name() string
	// Chat sends at most one request, and does not change r. If say is not nil, it
	// gets either all of the answer's text, piece by piece as that comes, or none.
	// Errors are as for [model.Model].
	Chat(ctx context.Context, r *Request, say func(text string) error) (*Answer, error)
}

// A Request is a Chat Completions request, with its legacy forms turned into today's.
type Request struct {
	Messages          []Message
	Temperature, TopP *float64
	// PrefersTopP says that TopP is the caller's own, and that Temperature is at most a default.
	PrefersTopP bool
	// MaxTokens is 0 for no limit. NewLimit says that it came as max_completion_tokens.
	MaxTokens int
	NewLimit  bool
	Stop      []string
	// Format is nil for text.
	Format *Format

	Tools []Tool
	// ToolChoice is "", "auto", "none" or "required". With the last, Forced may name the tool.
	ToolChoice, Forced string
	// OneCall allows no more in an answer. Functions says that the caller knows tools only by that older name.
	OneCall, Functions bool
	// N is how many answers are wanted. A model gives one.
	N int
	// Others are the rest of its keys, as the caller wrote them. Those that ask for nothing, as null does, are left out.
	Others map[string]json.RawMessage
}

// Results returns the messages that answer calls.
func (r *Request) Results() []Message {
	return slices.DeleteFunc(slices.Clone(r.Messages), func(m Message) bool { return m.Role != Result })
}

// The roles of a [Message].
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Result    = "tool"
)

// A Message is one turn.
type Message struct {
	Role  string
	Parts []Part
	Calls []Call
	// Name is the speaker's, or in a result, the tool's. CallID is the call that a result is for.
	Name, CallID string
}

// Text returns the text of m's parts.
func (m Message) Text() string {
	var texts []string
	for _, p := range m.Parts {
		if p.URL == "" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// A Part is text, or if it has a URL, media.
type Part struct {
	Text string
	// URL holds its data, of the MediaType. Without a MediaType, it is that of an image on the web.
	URL, MediaType string
	// Sent is media as the caller wrote it.
	Sent json.RawMessage
}

// A Call is a model's wish that the caller run a tool.
type Call struct {
	ID, Name string
	// Arguments is JSON, unless the model erred.
	Arguments string
	// Signature is what Gemini needs back with the call, in base64.
	Signature string
}

// ExtraContent returns a call's extra_content, which is where OpenAI's format has a signature.
func ExtraContent(signature string) json.RawMessage {
	return append(value.AppendString([]byte(`{"google":{"thought_signature":`), signature), "}}"...)
}

// A Tool is a function that the caller offers. It encodes as OpenAI has it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict,omitempty"`
}

// A Format asks for JSON.
type Format struct {
	// Schema is nil for any object.
	Schema json.RawMessage
	// Sent is response_format as the caller wrote it.
	Sent json.RawMessage
}

// Why a model stopped.
const (
	Stop     = "stop"
	Length   = "length"
	Filtered = "content_filter"
)

// An Answer is one continuation.
type Answer struct {
	Text   string
	Calls  []Call
	Finish string
	// InputTokens and OutputTokens are what it cost. Thinking is output.
	InputTokens, OutputTokens int
	// Heeded names those of the request's Others that the model was given.
	Heeded []string
	// Dropped names the other keys that the model was not given, since it refuses them.
	Dropped []string
}

// Refuse returns the error for a request that is wrong, or that a model cannot serve.
func Refuse(format string, args ...any) error {
	return &model.Error{Reason: model.InvalidArgument, Err: fmt.Errorf(format, args...)}
}
