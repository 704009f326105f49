package modeltest

import (
	"encoding/json"
	"fmt"
	"strings"
)

func streams(r Request) bool {
	var body struct{ Stream bool }
	return json.Unmarshal([]byte(r.Body), &body) == nil && body.Stream || strings.HasSuffix(r.Path, ":streamGenerateContent") && r.Query == "alt=sse"
}

// chatEvents returns a stream up to its first word, and the rest of it.
func chatEvents(r Request, reply Reply) (first, rest string) {
	api := ollamaStream
	switch {
	case strings.HasSuffix(r.Path, "/chat/completions"):
		api = openAIStream
	case strings.HasSuffix(r.Path, "/v1/messages"):
		api = anthropicStream
	case strings.HasSuffix(r.Path, ":streamGenerateContent"):
		api = geminiStream
	}
	start, word, end := api(reply.Arguments)
	words := strings.SplitAfter(reply.Text, " ")
	for _, text := range words[1:] {
		rest += word(text)
	}
	return start + word(words[0]), rest + end
}

func line(o object) string {
	text, _ := json.Marshal(o) // it holds only JSON values
	return string(text) + "\n"
}

func data(o object) string { return "data: " + line(o) + "\n" }

func openAIStream(arguments string) (start string, word func(string) string, end string) {
	chunk := func(delta object, finish any) string {
		return data(object{"id": "chatcmpl-1", "choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	if arguments != "" {
		end = chunk(object{"tool_calls": []object{{"index": 0, "id": "call_1", "type": "function", "function": object{"name": Tool, "arguments": arguments[:3]}}}}, nil) +
			chunk(object{"tool_calls": []object{{"index": 0, "function": object{"arguments": arguments[3:]}}}}, nil)
	}
	end += chunk(object{}, "stop") + data(object{"id": "chatcmpl-1", "choices": []object{}, "usage": openAIUsage}) + "data: [DONE]\n\n"
	return ": OPENROUTER PROCESSING\n\n" + chunk(object{"role": "assistant"}, nil), func(text string) string { return chunk(object{"content": text}, nil) }, end
}

func anthropicStream(arguments string) (start string, word func(string) string, end string) {
	event := func(kind string, o object) string {
		o["type"] = kind
		return fmt.Sprintf("event: %s\n%s", kind, data(o))
	}
	start = event("message_start", object{"message": object{"id": "msg_1", "role": "assistant", "content": []object{}, "usage": object{"input_tokens": inputTokens}}}) +
		event("ping", object{}) + event("content_block_start", object{"index": 0, "content_block": object{"type": "text", "text": ""}})
	word = func(text string) string {
		return event("content_block_delta", object{"index": 0, "delta": object{"type": "text_delta", "text": text}})
	}
	end = event("content_block_stop", object{"index": 0})
	if arguments != "" {
		end += event("content_block_start", object{"index": 1, "content_block": object{"type": "tool_use", "id": "call_1", "name": Tool, "input": object{}}}) +
			event("content_block_delta", object{"index": 1, "delta": object{"type": "input_json_delta", "partial_json": arguments}}) +
			event("content_block_stop", object{"index": 1})
	}
	end += event("message_delta", object{"delta": object{"stop_reason": "end_turn"}, "usage": object{"output_tokens": outputTokens}})
	return start, word, end + event("message_stop", object{})
}

func geminiStream(arguments string) (start string, word func(string) string, end string) {
	word = func(text string) string {
		return data(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{{"text": text}}}}}})
	}
	return "", word, data(geminiEnd(Reply{Arguments: arguments}))
}

func ollamaStream(arguments string) (start string, word func(string) string, end string) {
	word = func(text string) string {
		return line(object{"message": object{"role": "assistant", "content": text}, "done": false})
	}
	return "", word, line(ollamaEnd(Reply{Arguments: arguments}))
}
