package generative

import (
	"cmp"
	"strings"

	"github.com/firebase/genkit/go/ai"

	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
)

// LinkType is the type given to media that is only a URL.
const LinkType = "text/uri-list"

var roles = map[string]ai.Role{chat.System: ai.RoleSystem, chat.User: ai.RoleUser, chat.Assistant: ai.RoleModel, chat.Result: ai.RoleTool}

// conversation returns r's messages as Genkit has them, or what of r the server cannot do.
func (d Dialect) conversation(r *chat.Request) (messages []*ai.Message, err error) {
	if d.NoForce && r.ToolChoice == "required" {
		return nil, chat.Refuse("it cannot be made to call a tool")
	}
	for i, m := range r.Messages {
		next := &ai.Message{Role: roles[m.Role]}
		switch next.Content, err = d.partsOf(m); {
		case err != nil:
			return nil, err
		case next.Content == nil: // servers refuse an empty message
		case m.Role != chat.Result || !d.JoinsResults:
			messages = append(messages, next)
		case r.Messages[i-1].Role == chat.Result:
			last := messages[len(messages)-1]
			last.Content = append(last.Content, next.Content...)
		default:
			messages = append(messages, ai.NewUserMessage(next.Content...))
		}
	}
	if d.NoFormat && r.Format != nil {
		wish := "Reply with nothing but one JSON object."
		if r.Format.Schema != nil {
			wish += " It must fit this schema: " + string(r.Format.Schema)
		}
		messages = append(messages, ai.NewSystemTextMessage(wish))
	}
	return messages, nil
}

func (d Dialect) partsOf(m chat.Message) (parts []*ai.Part, err error) {
	if m.Role == chat.Result {
		return []*ai.Part{ai.NewToolResponsePart(&ai.ToolResponse{Ref: m.CallID, Name: m.Name, Output: m.Text()})}, nil
	}
	for _, p := range m.Parts {
		switch {
		case p.URL != "" && !d.Takes(p.MediaType):
			return nil, chat.Refuse("it takes no %.40s", cmp.Or(p.MediaType, "image by URL; send the image's data"))
		case p.URL != "":
			parts = append(parts, ai.NewMediaPart(cmp.Or(p.MediaType, LinkType), p.URL))
		case p.Text != "":
			parts = append(parts, ai.NewTextPart(p.Text))
		}
	}
	for _, call := range m.Calls {
		var input Object
		if decode(strings.NewReader(call.Arguments), &input) != nil || input == nil {
			input = Object{"arguments": call.Arguments} // what a model once wrote must not end the conversation
		}
		parts = append(parts, ai.NewToolRequestPart(&ai.ToolRequest{Ref: call.ID, Name: call.Name, Input: input}))
	}
	return parts, nil
}
