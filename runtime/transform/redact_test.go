package transform

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestStep(t *testing.T) {
	for _, c := range []struct {
		path, body, want string
		fails            bool
	}{
		{"$.pin", `{"pin": 1, "id": 9007199254740993}`, `{"id":9007199254740993,"pin":"[redacted]"}`, false},
		{"$.pin", ` {"z": 1, "a": 2} `, ` {"z": 1, "a": 2} `, false},
		{"$.pin", `{} {"pin":1}`, `{} {"pin":1}`, true},
		{"$.pin", ``, ``, true},
		{"pin", `{"pin":1}`, `{"pin":1}`, true},
	} {
		m := message.New([]byte(c.body))
		if err := Redact(c.path).Apply(t.Context(), m); (err != nil) != c.fails || m.BodyText() != c.want {
			t.Errorf("%s: got %s, %v", c.body, m.Body(), err)
		}
	}
}

func TestAfterReshapeHidesTheOldShapeToo(t *testing.T) {
	const body = `{"id":2,"payment":{"card":"4242"},"pins":[1]}`
	step := RedactAfterReshape("$.order.card", "$.order.pins[*]")
	shown := message.New([]byte(body))
	step.Hide(shown)
	if shown.BodyText() != `{"id":2,"payment":{"card":"[redacted]"},"pins":["[redacted]"]}` {
		t.Errorf("shown as %s", shown.Body())
	}
	sent := message.New([]byte(body))
	if err := step.Apply(t.Context(), sent); err != nil || sent.BodyText() != body {
		t.Errorf("sent as %s, %v", sent.Body(), err)
	}
}

func TestHide(t *testing.T) {
	for body, want := range map[string]string{
		`{"pin":1,"id":2}`: `{"id":2,"pin":"[redacted]"}`,
		`{"id": 2}`:        `{"id": 2}`,
		`pin=1`:            `"[redacted]"`,
		`{"pin":1`:         `"[redacted]"`,
		``:                 ``,
	} {
		m := message.New([]byte(body))
		Redact("$.pin").Hide(m)
		if m.BodyText() != want {
			t.Errorf("%s: got %s", body, m.Body())
		}
	}
}
