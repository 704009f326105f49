package chat

import (
	"strings"
	"testing"
)

func TestMistakesAreNamed(t *testing.T) {
	const hello = `"messages":[{"role":"user","content":"hi"}]`
	part := func(p string) string { return `{"messages":[{"role":"user","content":[` + p + `]}]}` }
	for _, c := range [][2]string{
		{`[]`, "the body is not a JSON object"},
		{`{"Messages":[{"role":"user"}]}`, "messages must hold a message"},
		{`{"messages":[1]}`, "messages[0] must be an object"},
		{`{"messages":[{"role":"robot"}]}`, "messages[0].role must be system,"},
		{`{"messages":[{"role":"tool","tool_call_id":"x"}]}`, "messages[0] must answer a call"},
		{`{"messages":[{"role":"system","content":[{"type":"image_url"}]}]}`, "messages[0].content[0].type must be text, as"},
		{part(`{"type":"video"}`), "messages[0].content[0].type must be text, image_url"},
		{part(`{"type":"file","file":{"file_id":"f"}}`), "messages[0].content[0].file.file_id must give way"},
		{part(`{"type":"image_url","image_url":{"url":"cat.png"}}`), "messages[0].content[0].image_url.url must hold data"},
		{part(`{"type":"input_audio","input_audio":{"format":"wav","data":"!"}}`), "messages[0].content[0].input_audio.data must hold data"},
		{`{` + hello + `,"logprobs":true}`, "logprobs must be left out"},
		{`{` + hello + `,"n":9}`, "n must be a whole number from 1 to 8"},
		{`{` + hello + `,"max_tokens":1.5}`, "max_tokens must be a whole number"},
		{`{` + hello + `,"temperature":"hot"}`, "temperature must be a number"},
		{`{` + hello + `,"top_p":2}`, "top_p must be from 0 to 1"},
		{`{` + hello + `,"response_format":{"type":"xml"}}`, "response_format.type must be"},
		{`{` + hello + `,"tools":[{"type":"custom"}]}`, "tools[0].type must be function"},
		{`{` + hello + `,"tool_choice":"required"}`, "tool_choice must ask for a tool"},
		{`{` + hello + `,"functions":[{"name":"a"}],"function_call":{"name":"b"}}`, "function_call must ask for a tool"},
	} {
		if _, err := Parse(c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%s: got %v, want %s", c[0], err, c[1])
		}
	}
}

// A filter that caps max_tokens must see what the model will.
func TestKeysAreReadAsExpressionsReadThem(t *testing.T) {
	r, err := Parse(`{"messages":[{"role":"user","content":null}],"max_tokens":1,"max_tokens":2,"MAX_TOKENS":3,"stop":null}`)
	if err != nil || r.MaxTokens != 2 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestLegacyResultFindsItsCall(t *testing.T) {
	r, err := Parse(`{"messages":[{"role":"assistant","function_call":{"name":"f"}},{"role":"function","name":"f","content":"1"}]}`)
	if err != nil || r.Messages[1].Role != Result || r.Messages[1].CallID != r.Messages[0].Calls[0].ID {
		t.Errorf("got %+v, %v", r, err)
	}
}
