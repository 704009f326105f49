package cel

import (
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func newMessage(body string) *message.Message {
	m := message.New([]byte(body))
	m.SetID("m1")
	m.Source, m.Protocol, m.Subject = "shop", "http", "/orders/é"
	m.ReceivedAt = time.Date(2026, 3, 29, 0, 30, 5, 6e6, time.UTC)
	m.SetContentType(message.TypeJSON)
	m.Header = message.Header{{Name: "X-Kind", Value: "a"}, {Name: "X-Kind", Value: "b"}, {Name: "Accept", Value: "12"}}
	m.SetAttribute("kafka.offset", value.Int(9007199254740993))
	m.SetAttribute("a", value.String("b"))
	return m
}

// A trial wants "true", "false", or "error" followed by anything that the error must hold.
type trial struct {
	msg  *message.Message
	want string
}

// A batch is many expressions in one program.
type batch struct {
	translatetest.Program
	texts  []string
	trials []trial
}

// add translates text, and includes it unless it is refused.
func (b *batch) add(text string, noFold bool, trials ...trial) translate.Result {
	req := b.Request(text)
	req.NoFold = noFold
	result := Translate(req)
	if result.Failed() {
		return result
	}
	var messages []*message.Message
	for _, trial := range trials {
		messages, b.texts, b.trials = append(messages, trial.msg), append(b.texts, text), append(b.trials, trial)
	}
	b.Add(req, result, messages...)
	return result
}

func (b *batch) run(t *testing.T) []translatetest.Answer {
	t.Helper()
	answers := b.Run(t)
	if len(answers) != len(b.trials) {
		t.Fatalf("%d answers to %d trials", len(answers), len(b.trials))
	}
	reported := map[string]bool{}
	for i, answer := range answers {
		text, trial := b.texts[i], b.trials[i]
		got, ok := string(answer.Output)+answer.Error, string(answer.Output) == trial.want
		if part, fails := strings.CutPrefix(trial.want, "error"); fails {
			ok = answer.Error != "" && !answer.Panicked && strings.Contains(answer.Error, part)
		}
		if !ok && !reported[text] {
			reported[text] = true
			t.Errorf("%s\n\ton %.400s (id %s)\n\tgot %s, want %s", text, trial.msg.Body(), trial.msg.ID(), got, trial.want)
		}
	}
	return answers
}
