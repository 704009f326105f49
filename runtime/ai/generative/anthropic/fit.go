package anthropic

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"

	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// fit removes what OpenAI allows and Anthropic refuses: blank text, white space
// at the end of an answer that is to be continued, and some characters in the ids of calls.
func fit(r *chat.Request) {
	for i := range r.Messages {
		m := &r.Messages[i]
		m.CallID, m.Calls, m.Parts = plainID(m.CallID), slices.Clone(m.Calls), slices.Clone(m.Parts)
		for n := range m.Calls {
			m.Calls[n].ID = plainID(m.Calls[n].ID)
		}
		if m.Role != chat.Result {
			m.Parts = slices.DeleteFunc(m.Parts, func(p chat.Part) bool { return p.URL == "" && strings.TrimSpace(p.Text) == "" })
		}
	}
	if last := r.Messages[len(r.Messages)-1]; last.Role == chat.Assistant && len(last.Parts) > 0 {
		end := &last.Parts[len(last.Parts)-1]
		end.Text = strings.TrimRightFunc(end.Text, unicode.IsSpace)
	}
}

// plainID returns an id of only letters, digits, _ and -. A checksum keeps those that it changes apart.
func plainID(id string) string {
	plain := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-') {
			return r
		}
		return '_'
	}, id)
	if plain == id {
		return id
	}
	return fmt.Sprintf("%s_%08x", plain, crc32.ChecksumIEEE([]byte(id)))
}

// typed returns a tool's schema with the type that Anthropic requires.
func typed(schema json.RawMessage) json.RawMessage {
	root, _ := value.Parse(string(schema))
	if _, has := root.Get("type"); has {
		return schema
	}
	members := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(string(schema)), "{"))
	if members != "}" {
		members = "," + members
	}
	return json.RawMessage(`{"type":"object"` + members)
}
