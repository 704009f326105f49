package chat

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"path"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func messagesOf(list node) (messages []Message) {
	// Providers pair a result with its call by id or by name, and a request gives only one of them.
	nameOf, idOf := map[string]string{}, map[string]string{}
	for i, n := range list.items() {
		role := n.get("role")
		m := Message{Role: role.text(), Name: n.get("name").text(), Parts: partsOf(n.get("content"), role.text() == User)}
		switch m.Role {
		case System, User:
		case "developer":
			m.Role = System
		case Assistant:
			m.Calls = callsOf(n, i)
		case Result:
			m.CallID = n.get("tool_call_id").needed().text()
			m.Name = cmp.Or(nameOf[m.CallID], m.Name)
		case "function":
			m.Role, m.CallID = Result, idOf[n.get("name").needed().text()]
		default:
			role.must("be system, developer, user, assistant, tool or function")
		}
		if m.Role == Result && nameOf[m.CallID] == "" {
			n.must("answer a call in an earlier message")
		}
		for _, call := range m.Calls {
			nameOf[call.ID], idOf[call.Name] = call.Name, call.ID
		}
		messages = append(messages, m)
	}
	if messages == nil {
		list.must("hold a message")
	}
	return messages
}

func callsOf(message node, turn int) (calls []Call) {
	add := func(id string, function node, signature string) {
		calls = append(calls, Call{
			ID:   cmp.Or(id, fmt.Sprintf("call_%d_%d", turn, len(calls))),
			Name: function.get("name").needed().text(), Arguments: cmp.Or(function.get("arguments").text(), "{}"), Signature: signature,
		})
	}
	for _, n := range message.get("tool_calls").items() {
		signature := n.get("extra_content").get("google").get("thought_signature").text()
		add(n.get("id").text(), n.get("function"), signature)
	}
	if function := message.get("function_call"); !function.absent() {
		add("", function, "")
	}
	return calls
}

func partsOf(content node, mayHaveMedia bool) (parts []Part) {
	if content.Kind() == value.KindString {
		return []Part{{Text: content.text()}}
	}
	for _, n := range content.items() {
		switch kind := n.get("type"); {
		case kind.text() == "text" || kind.text() == "refusal":
			parts = append(parts, Part{Text: n.get(kind.text()).text()})
		case mayHaveMedia:
			parts = append(parts, mediaOf(n))
		default:
			kind.must("be text, as only a user sends media")
		}
	}
	return parts
}

func mediaOf(n node) Part {
	p := Part{Sent: n.object()}
	var data node
	switch kind := n.get("type"); kind.text() {
	case "image_url":
		data = n.get("image_url").get("url")
		if p.URL = data.needed().text(); strings.HasPrefix(p.URL, "https://") || strings.HasPrefix(p.URL, "http://") {
			return p
		}
	case "input_audio":
		audio := n.get("input_audio")
		data = audio.get("data")
		p.URL = "data:audio/" + audio.get("format").needed().text() + ";base64," + data.needed().text()
	case "file":
		file := n.get("file")
		if id := file.get("file_id"); !id.absent() {
			id.must("give way to file_data, as the relay keeps no files")
		}
		data = file.get("file_data")
		if p.URL = data.needed().text(); !strings.HasPrefix(p.URL, "data:") {
			p.URL = "data:" + cmp.Or(mime.TypeByExtension(path.Ext(file.get("filename").text())), "application/pdf") + ";base64," + p.URL
		}
	default:
		kind.must("be text, image_url, file or input_audio")
		return p
	}
	head, encoded, _ := strings.Cut(p.URL, ";base64,")
	head, isData := strings.CutPrefix(head, "data:")
	p.MediaType, _, _ = strings.Cut(head, ";")
	if _, err := base64.StdEncoding.DecodeString(encoded); err != nil || !isData || encoded == "" || p.MediaType == "" {
		data.must("hold data in base64, with its type")
	}
	return p
}
