package llm

import (
	"encoding/json"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var endOfStream = []byte("data: [DONE]\n\n")

// A completion is OpenAI's reply, or one chunk of it.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int               `json:"index"`
	Message      *assistantMessage `json:"message,omitempty"`
	Delta        *delta            `json:"delta,omitempty"`
	FinishReason *string           `json:"finish_reason"`
}

type assistantMessage struct {
	Role         string     `json:"role"`
	Content      *string    `json:"content"`
	Refusal      string     `json:"refusal,omitempty"`
	ToolCalls    []toolCall `json:"tool_calls,omitempty"`
	FunctionCall *function  `json:"function_call,omitempty"`
}

type delta struct {
	Role         string     `json:"role,omitempty"`
	Content      *string    `json:"content,omitempty"`
	Refusal      string     `json:"refusal,omitempty"`
	ToolCalls    []toolCall `json:"tool_calls,omitempty"`
	FunctionCall *function  `json:"function_call,omitempty"`
}

type toolCall struct {
	Index        *int            `json:"index,omitempty"` // only in a chunk
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Function     function        `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

func isCompletion(body []byte) bool {
	root, _ := value.Parse(value.View(body))
	first, _ := root.At("choices").Index(0)
	return first.At("message").Kind() == value.KindObject
}

func parseCompletion(body []byte) (c completion, ok bool) {
	ok = isCompletion(body) && json.Unmarshal(body, &c) == nil
	return c, ok
}

func (c completion) encode() []byte {
	text, _ := json.Marshal(c) // nothing in it can fail
	return text
}

func appendEvent(dst, data []byte) []byte {
	return append(append(append(dst, "data: "...), data...), "\n\n"...)
}

// appendChunk appends an event that has the identity of c.
func (c completion) appendChunk(dst []byte, u *usage, choices ...choice) []byte {
	c.Object = "chat.completion.chunk"
	c.Usage = u
	c.Choices = append([]choice{}, choices...)
	return appendEvent(dst, c.encode())
}

// events cuts c into chunks. It leaves out the role and text of each choice for which spoken is set.
func (c completion) events(withUsage bool, spoken ...bool) (events []byte) {
	for i, whole := range c.Choices {
		add := func(d delta, finish *string) {
			events = c.appendChunk(events, nil, choice{Index: whole.Index, Delta: &d, FinishReason: finish})
		}
		m := whole.Message
		if m == nil {
			continue
		}
		if i >= len(spoken) || !spoken[i] {
			add(delta{Role: "assistant", Content: m.Content, Refusal: m.Refusal}, nil)
		}
		for n, call := range m.ToolCalls {
			call.Index = &n
			add(delta{ToolCalls: []toolCall{call}}, nil)
		}
		if m.FunctionCall != nil {
			add(delta{FunctionCall: m.FunctionCall}, nil)
		}
		add(delta{}, whole.FinishReason)
	}
	if withUsage && c.Usage != nil {
		events = c.appendChunk(events, c.Usage)
	}
	return events
}
