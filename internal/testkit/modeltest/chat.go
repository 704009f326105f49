package modeltest

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

// The tool that a chat model calls, and the signature that Gemini gives the call.
const (
	Tool      = "weather"
	Signature = "c2lnbmVk"
)

// NewChatServer starts a server of generative models, which say [Reply.Text].
func NewChatServer(t testing.TB, script ...Reply) *Server { return start(t, chat, script) }

var (
	openAIUsage = object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens, "total_tokens": Tokens}
	geminiUsage = object{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens, "totalTokenCount": Tokens}
)

func chat(r Request, reply Reply) (any, error) {
	switch {
	case strings.HasSuffix(r.Path, "/chat/completions"):
		message := object{"role": "assistant", "content": reply.Text}
		if reply.Arguments != "" {
			message["tool_calls"] = []object{{"id": "call_1", "type": "function", "function": object{"name": Tool, "arguments": reply.Arguments}}}
		}
		return object{
			"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m",
			"choices": []object{{"index": 0, "message": message, "finish_reason": "stop"}}, "usage": openAIUsage,
		}, nil
	case strings.HasSuffix(r.Path, "/v1/messages"):
		content := []object{{"type": "text", "text": reply.Text}}
		if reply.Arguments != "" {
			content = append(content, object{"type": "tool_use", "id": "call_1", "name": Tool, "input": json.RawMessage(reply.Arguments)})
		}
		return object{
			"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn", "content": content,
			"usage": object{"input_tokens": inputTokens, "output_tokens": outputTokens},
		}, nil
	case strings.HasSuffix(r.Path, ":generateContent"):
		return geminiEnd(reply), nil
	case strings.HasSuffix(r.Path, "/api/chat"):
		return ollamaEnd(reply), nil
	}
	return nil, errors.New("no API has this path")
}

func geminiEnd(reply Reply) object {
	parts := []object{{"text": reply.Text}}
	if reply.Arguments != "" {
		parts = append(parts, object{"functionCall": object{"name": Tool, "args": json.RawMessage(reply.Arguments)}, "thoughtSignature": Signature})
	}
	return object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}}, "usageMetadata": geminiUsage}
}

func ollamaEnd(reply Reply) object {
	message := object{"role": "assistant", "content": reply.Text}
	if reply.Arguments != "" {
		message["tool_calls"] = []object{{"function": object{"name": Tool, "arguments": json.RawMessage(reply.Arguments)}}}
	}
	return object{
		"model": "m", "created_at": "2026-01-01T00:00:00Z", "message": message, "done": true, "done_reason": "stop",
		"prompt_eval_count": inputTokens, "eval_count": outputTokens,
	}
}
