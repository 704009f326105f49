package chat

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const maxAnswers = 8

// known are the keys that have a field in a [Request], or that are for the source.
var known = strings.Fields("model stream stream_options messages temperature top_p max_completion_tokens max_tokens " +
	"response_format n stop tools tool_choice parallel_tool_calls functions function_call")

// Parse reads a request as a relay's expressions do: keys match exactly, and
// the last of a name wins. Its errors name keys, and quote no value.
func Parse(body string) (*Request, error) {
	root, _ := value.Parse(body)
	if root.Kind() != value.KindObject {
		return nil, Refuse("the body is not a JSON object")
	}
	top := node{root, "", new(error)}
	r := &Request{
		Messages:    messagesOf(top.get("messages")),
		Temperature: top.get("temperature").number(2),
		TopP:        top.get("top_p").number(1),
		MaxTokens:   top.get("max_completion_tokens").count(math.MaxInt32),
		Format:      formatOf(top.get("response_format")),
		N:           cmp.Or(top.get("n").count(maxAnswers), 1),
	}
	if r.NewLimit = r.MaxTokens > 0; !r.NewLimit {
		r.MaxTokens = top.get("max_tokens").count(math.MaxInt32)
	}
	if stop := top.get("stop"); stop.Kind() == value.KindString {
		r.Stop = []string{stop.text()}
	} else {
		for _, item := range stop.items() {
			r.Stop = append(r.Stop, item.text())
		}
	}
	r.readTools(top)
	r.readOthers(top)
	return r, *top.err
}

func (r *Request) readOthers(top node) {
	r.Others = map[string]json.RawMessage{}
	for key, v := range top.All() {
		delete(r.Others, key)
		zero := v.Kind() == value.KindNumber && v.Float() == 0 && key != "seed"
		if off := v.Kind() == value.KindNull || v.Kind() == value.KindBool && !v.Bool(); !zero && !off && !slices.Contains(known, key) {
			r.Others[key], _ = value.Append(nil, v) // what was JSON can be written again
		}
	}
	for _, key := range []string{"logprobs", "audio"} {
		if r.Others[key] != nil {
			top.get(key).must("be left out, as an answer has only text and calls")
		}
	}
}

func formatOf(n node) *Format {
	switch kind := n.get("type"); {
	case n.absent() || kind.text() == "text":
	case kind.text() == "json_object":
		return &Format{Sent: n.object()}
	case kind.text() == "json_schema":
		return &Format{Sent: n.object(), Schema: n.get("json_schema").needed().get("schema").object()}
	default:
		kind.must("be text, json_object or json_schema")
	}
	return nil
}

func (r *Request) readTools(top node) {
	for _, tool := range top.get("tools").items() {
		if kind := tool.get("type"); kind.text() != "function" {
			kind.must("be function")
		}
		r.Tools = append(r.Tools, toolOf(tool.get("function")))
	}
	choice, parallel := top.get("tool_choice"), top.get("parallel_tool_calls")
	if r.Tools == nil {
		for _, function := range top.get("functions").items() {
			r.Tools, r.Functions, choice = append(r.Tools, toolOf(function)), true, top.get("function_call")
		}
	}
	r.OneCall = r.Functions || !parallel.absent() && !parallel.flag()
	if choice.Kind() != value.KindObject {
		r.ToolChoice = choice.text()
	} else if r.ToolChoice = "required"; r.Functions {
		r.Forced = choice.get("name").needed().text()
	} else {
		r.Forced = choice.get("function").get("name").needed().text()
	}
	switch {
	case !slices.Contains([]string{"", "auto", "none", "required"}, r.ToolChoice):
		choice.must("be auto, none, required or a function")
	case r.ToolChoice == "required" && !slices.ContainsFunc(r.Tools, func(t Tool) bool { return r.Forced == "" || t.Name == r.Forced }):
		choice.must("ask for a tool that the request has")
	case r.Tools == nil:
		r.ToolChoice, r.OneCall = "", false
	}
}

func toolOf(n node) Tool {
	t := Tool{
		Name: n.get("name").needed().text(), Description: n.get("description").text(),
		Parameters: n.get("parameters").object(), Strict: n.get("strict").flag(),
	}
	if t.Parameters == nil {
		t.Parameters = json.RawMessage(`{"type":"object","properties":{},"additionalProperties":false}`)
	}
	return t
}
