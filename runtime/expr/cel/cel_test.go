package cel_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/expr/cel"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The operations are tested against cel-go beside the translator. The
// conditions here are spelt as it spells them.

const (
	atType value.Path = iota
	atAmount
	atTags
	atAbsent
)

var (
	paths   = value.NewPaths([][]string{{"type"}, {"data", "amount"}, {"tags"}, {"data", "absent"}})
	allowed = []string{"invoice.paid", "invoice.sent"}
)

const body = `{"type":"invoice.paid","data":{"amount":4200},"tags":["a","b"]}`

var conditions = []struct {
	name         string
	holds, fails bool
	run          message.Condition
}{
	{"prefix and amount", true, false, func(msg *message.Message) (bool, error) {
		all := cel.At(msg.JSON(paths), atType).StartsWith(cel.String("invoice."))
		if all.IsFalse() {
			return false, nil
		}
		return all.And(cel.At(msg.JSON(paths), atAmount).Greater(cel.Int(1000))).Result()
	}},
	{"missing field", false, true, func(msg *message.Message) (bool, error) {
		return cel.At(msg.JSON(paths), atAbsent).Equal(cel.String("x")).Result()
	}},
	{"missing header", false, true, func(msg *message.Message) (bool, error) {
		return cel.Header(msg, "X-Kind").Equal(cel.String("x")).Result()
	}},
	{"has", false, false, func(msg *message.Message) (bool, error) { return cel.HasAt(msg.JSON(paths), atAbsent).Result() }},
	{"in", true, false, func(msg *message.Message) (bool, error) {
		return cel.At(msg.JSON(paths), atType).Among(allowed).Result()
	}},
	{"time", true, false, func(msg *message.Message) (bool, error) {
		return cel.Timestamp(msg.ReceivedAt).InZone(cel.String("+01:00"), nil).GetHours().Less(cel.Int(24)).Result()
	}},
	{"exists", true, false, func(msg *message.Message) (bool, error) {
		var budget cel.Budget
		items := cel.At(msg.JSON(paths), atTags)
		some := items.Start(cel.Bool(false))
		for tag := range items.Items() {
			if err := budget.Step(); err != nil {
				return false, err
			}
			if some = some.Or(tag.Equal(cel.String("b"))); some.IsTrue() {
				break
			}
		}
		return some.Result()
	}},
}

func TestNoAllocation(t *testing.T) {
	msg := message.New([]byte(body))
	for _, c := range conditions {
		allocations := testing.AllocsPerRun(100, func() {
			if holds, err := c.run(msg); holds != c.holds || (err != nil) != c.fails {
				t.Fatalf("%s: got %v, %v", c.name, holds, err)
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", c.name, allocations)
		}
	}
}

func BenchmarkCondition(b *testing.B) {
	msg := message.New([]byte(body))
	for _, c := range conditions {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				_, _ = c.run(msg)
			}
		})
	}
}

func TestLinksNothingHeavy(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"regexp", "time/tzdata", "cel-go"} {
		if strings.Contains(string(out), path) {
			t.Errorf("the package depends on %s", path)
		}
	}
}

func TestScalar(t *testing.T) {
	for text, want := range map[string]any{
		"": "", "null": nil, "True": true, "false": false, "yes": "yes", "-12": int64(-12), "0x1f": int64(31),
		"18446744073709551615": uint64(1<<64 - 1), "1e3": 1000.0, ".5": 0.5, "nan": "nan", "1_000": "1_000", "1.2.3": "1.2.3",
	} {
		if got := cel.Scalar(text).Native(); got != want {
			t.Errorf("Scalar(%q) = %#v, want %#v", text, got, want)
		}
	}
}
