package emit

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// lineWidth is roughly how much of a literal goes on one line.
const lineWidth = 90

func code(n plan.Node) *jen.Statement {
	switch n := n.(type) {
	case plan.Name:
		if n.Of != nil {
			return code(n.Of).Dot(n.Name)
		}
		if n.Package == "" {
			return jen.Id(n.Name)
		}
		return jen.Qual(n.Package, n.Name)
	case plan.Call:
		return code(n.Func).CallFunc(func(g *jen.Group) {
			for _, arg := range n.Args {
				g.Add(code(arg))
			}
		})
	case plan.Concat:
		sum := code(n[0])
		for _, part := range n[1:] {
			sum.Op("+").Add(code(part))
		}
		return sum
	case plan.Composite:
		return composite(n)
	}
	return constant(n.(plan.Const).Value)
}

func composite(c plan.Composite) *jen.Statement {
	items := make([]jen.Code, len(c.Items))
	for i, item := range c.Items {
		items[i] = code(item.Value)
		if item.Key != "" {
			items[i] = jen.Id(item.Key).Op(":").Add(items[i])
		}
	}
	if width(c, lineWidth) > lineWidth {
		return typeName(c.Type).Add(translate.Lines(items...))
	}
	return typeName(c.Type).Values(items...)
}

func typeName(t *plan.Type) *jen.Statement {
	switch {
	case t == nil:
		return jen.Null()
	case t.Slice:
		return jen.Index().Add(code(t.Name))
	case t.Pointer:
		return jen.Op("&").Add(code(t.Name))
	case t.Argument != nil:
		return code(t.Name).Types(typeName(t.Argument))
	}
	return code(t.Name)
}

// width estimates the length of n on one line, and stops counting past limit.
func width(n plan.Node, limit int) int {
	total, parts := 0, []plan.Node(nil)
	switch n := n.(type) {
	case plan.Name:
		total = len(n.Name) + 8
		if n.Of != nil {
			parts = []plan.Node{n.Of}
		}
	case plan.Call:
		parts = append(slices.Clip(n.Args), n.Func)
	case plan.Concat:
		parts = n
	case plan.Composite:
		if n.Type != nil {
			parts = append(parts, n.Type.Name)
		}
		for _, item := range n.Items[:min(len(n.Items), limit)] {
			total, parts = total+len(item.Key)+2, append(parts, item.Value)
		}
	case plan.Const:
		total = len(fmt.Sprint(n.Value)) + 2
	}
	for _, part := range parts {
		if total > limit {
			break
		}
		total += width(part, limit-total) + 2
	}
	return total
}

func constant(v any) *jen.Statement {
	switch v := v.(type) {
	case nil:
		return jen.Nil()
	case time.Duration:
		return duration(v)
	case settings.Size:
		for shift := 30; shift > 0; shift -= 10 {
			if v != 0 && v%(1<<shift) == 0 {
				return integer(int64(v >> shift)).Op("<<").Lit(shift)
			}
		}
		return integer(int64(v))
	case settings.Percent:
		return jen.Lit(float64(v))
	}
	return jen.Lit(v)
}

func duration(d time.Duration) *jen.Statement {
	for i, unit := range []time.Duration{time.Hour, time.Minute, time.Second, time.Millisecond} {
		if d != 0 && d%unit == 0 {
			return integer(int64(d/unit)).Op("*").Qual("time", [...]string{"Hour", "Minute", "Second", "Millisecond"}[i])
		}
	}
	return integer(int64(d))
}

func integer(n int64) *jen.Statement { return jen.Id(strconv.FormatInt(n, 10)) }
