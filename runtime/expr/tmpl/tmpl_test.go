package tmpl

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The language is tested on translated templates, in the compiler.

func TestEverydayActionsDoNotAllocate(t *testing.T) {
	var doc value.Doc
	doc.Scan([]byte(`{"rows":[{"s":"a\n/","n":1.5},{"s":"","o":{"b":[1],"a":null}}]}`), value.NewPaths([][]string{{"rows"}}))
	buf := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(100, func() {
		dst, budget := buf, new(Budget)
		rows, _ := At(&doc, 0)
		for _, row := range Range(budget.Hold(rows)) {
			if s, _ := ItemField(row, "s"); Truth(row) && budget.Step(dst) == nil {
				dst = AppendInPath(AppendInString(Append(dst, row), Default(value.String("none"), s)), s)
			}
		}
		if !strings.HasSuffix(value.View(dst), "map[o:map[a:<nil> b:[1]] s:]none") {
			t.Fatal("wrong output")
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestTheDeepestBodyPrints(t *testing.T) {
	text := strings.Repeat("[", value.MaxDepth) + strings.Repeat("]", value.MaxDepth)
	if v, _ := value.Parse(text); Str(v) != text || Sprint(v) != text {
		t.Error("it printed differently")
	}
}

func TestHoldDecodesALargeViewOnce(t *testing.T) {
	var budget Budget
	v, _ := value.Parse("[" + strings.Repeat("1,", maxReread) + "2]")
	first, second := budget.Hold(v).Slice(), budget.Hold(v).Slice()
	if len(first) != maxReread+1 || &first[0] != &second[0] {
		t.Error("it was decoded again")
	}
}
