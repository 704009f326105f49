package cel

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestAdviceOnAMissingKeyFitsTheBody(t *testing.T) {
	filter := Filter("spec:1", func(*message.Message) (bool, error) { return false, &missingKeyError{key: "action"} }, "msg.json.action")
	for body, want := range map[string]string{`{}`: "has(msg.json.action)", `payload=%7B%7D`: "the body is not JSON"} {
		if _, err := filter(message.New([]byte(body))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", body, err)
		}
	}
}
