package modeltest

import (
	"errors"
	"strings"
	"testing"
)

// NewChatServer starts a server of generative models, which say [Reply.Text].
func NewChatServer(t testing.TB, script ...Reply) *Server { return start(t, chat, script) }

func chat(r Request, reply Reply) (any, error) {
	message := object{"role": "assistant", "content": reply.Text}
	switch {
	case strings.HasSuffix(r.Path, "/chat/completions"):
		return object{
			"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m",
			"choices": []object{{"index": 0, "message": message, "finish_reason": "stop"}},
			"usage":   object{"prompt_tokens": inputTokens, "completion_tokens": outputTokens, "total_tokens": Tokens},
		}, nil
	case strings.HasSuffix(r.Path, "/v1/messages"):
		return object{
			"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn",
			"content": []object{{"type": "text", "text": reply.Text}},
			"usage":   object{"input_tokens": inputTokens, "output_tokens": outputTokens},
		}, nil
	case strings.HasSuffix(r.Path, ":generateContent"):
		return object{
			"candidates":    []object{{"content": object{"role": "model", "parts": []object{{"text": reply.Text}}}, "finishReason": "STOP"}},
			"usageMetadata": object{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens, "totalTokenCount": Tokens},
		}, nil
	case strings.HasSuffix(r.Path, "/api/chat"):
		return object{
			"model": "m", "created_at": "2026-01-01T00:00:00Z", "message": message, "done": true, "done_reason": "stop",
			"prompt_eval_count": inputTokens, "eval_count": outputTokens,
		}, nil
	}
	return nil, errors.New("no API has this path")
}
