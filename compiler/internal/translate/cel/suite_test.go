package cel

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest"
	"github.com/hikyakuc/hikyakuc/runtime/expr/cel/interpreter"
)

// A suiteCase is a line of the conformance suite.
type suiteCase struct {
	File, Name, Expr string
	Expect           map[string]any
}

// want returns the expected type and value as "int 2", or "error".
func (c suiteCase) want(t *testing.T) string {
	for kind, v := range c.Expect {
		switch kind {
		case "error":
			return "error"
		case "null":
			return "null_type NULL_VALUE"
		case "double":
			f, err := strconv.ParseFloat(fmt.Sprint(v), 64)
			if err != nil {
				t.Fatal(err)
			}
			return fmt.Sprintf("double %g", f)
		}
		return fmt.Sprint(kind, " ", v)
	}
	return ""
}

// library returns what unmodified cel-go makes of the case, in the form of want.
func (c suiteCase) library() string {
	env := interpreter.Environment()
	checked, issues := env.Compile(c.Expr)
	if issues.Err() != nil {
		return "error"
	}
	program, err := env.Program(checked)
	if err != nil {
		return "error"
	}
	v, _, err := program.Eval(map[string]any{})
	if err != nil {
		return "error"
	}
	if f, ok := v.Value().(float64); ok {
		return fmt.Sprintf("double %g", f)
	}
	return fmt.Sprint(v.Type().TypeName(), " ", v.Value())
}

func TestSuite(t *testing.T) {
	t.Parallel()
	lines := translatetest.Suite(t, "cel.jsonl")
	var b batch
	var right, refused, interpreted int
	for _, line := range lines {
		var c suiteCase
		dec := json.NewDecoder(bytes.NewReader(line))
		dec.UseNumber()
		if err := dec.Decode(&c); err != nil {
			t.Fatal(err)
		}
		want := c.want(t)
		if got := c.library(); got != want {
			t.Logf("cel-go fails %s/%s: got %s, want %s", c.File, c.Name, got, want)
			continue
		}
		right++
		// The message carries the expected text, and a second one a wrong text.
		text := "[dyn(" + c.Expr + "\n)].all(v, '%s '.format([type(v)]) + (v == null ? 'NULL_VALUE' : string(v)) == msg.bodyText)"
		trials := []trial{{newMessage(want), "true"}, {newMessage(want + "?"), "false"}}
		if want == "error" {
			text, trials = "size(["+c.Expr+"\n]) == 1", []trial{{newMessage(""), "error"}}
		}
		switch result := b.add(text, true, trials...); {
		case result.Failed() && want == "error":
			refused++
		case result.Failed():
			t.Errorf("%s: %v", c.Expr, result.Problems)
		case result.Interpreted != "":
			interpreted++
			t.Logf("interpreted: %s", c.Expr)
		}
	}
	b.run(t)
	t.Logf("%d cases; cel-go gets %d right, of which %d are translated, %d refused at compile time and %d interpreted",
		len(lines), right, right-refused-interpreted, refused, interpreted)
	if (right-refused-interpreted)*100 < right*95 {
		t.Error("fewer than 95% are translated")
	}
}
