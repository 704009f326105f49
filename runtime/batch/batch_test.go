package batch

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestArrayLeavesOutWhatIsNotUTF8(t *testing.T) {
	var msgs []*message.Message
	for _, body := range []string{"\xff", "\ufeff{ }", "text"} {
		msgs = append(msgs, message.New([]byte(body)))
	}
	errs := make([]error, len(msgs))
	m := Pack("json_array", msgs, errs)
	size, _ := m.Attributes.Get("batch.size")
	first, _ := m.Attributes.Get("batch.first_id")
	if m.BodyText() != `[{ },"text"]` || errs[0] == nil || size.Float() != 2 || first.Text() != msgs[1].ID() {
		t.Errorf("got %s with %v, and the errors %v", m.Body(), m.Attributes, errs)
	}
}

func TestSameMessagesMakeTheSameKey(t *testing.T) {
	a, b := message.New([]byte("a")), message.New([]byte("b"))
	key := func(msgs ...*message.Message) string {
		return Pack("ndjson", msgs, make([]error, len(msgs))).IdempotencyKey()
	}
	if first, again, other := key(a, b), key(a, b), key(a); first != again || first == other {
		t.Errorf("the keys are %s, %s and %s", first, again, other)
	}
}
