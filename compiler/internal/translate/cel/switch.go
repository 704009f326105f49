package cel

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

const (
	// minSwitched is how many conditions a switch must be able to rule out.
	minSwitched = 3
	// maxSwitchTable bounds the table, in which each case repeats the conditions that have no guard.
	maxSwitchTable = 20_000
)

// A Switch finds, with one read of a field, the conditions of a list that can hold.
type Switch struct {
	read      jen.Code
	unguarded []int
	constants []any
	guarded   map[any][]int
}

// NewSwitch is given the guards of each condition, and takes the field with the
// most constants. It returns nil if a switch would gain nothing.
func NewSwitch(conditions [][]translate.Guard) *Switch {
	var best *Switch
	tried := map[string]bool{}
	for _, guard := range slices.Concat(conditions...) {
		if tried[guard.Field] {
			continue
		}
		tried[guard.Field] = true
		s := switchOn(guard, conditions)
		worthwhile := len(s.constants) > 0 && len(conditions)-len(s.unguarded) >= minSwitched && len(s.constants)*len(s.unguarded) <= maxSwitchTable
		if worthwhile && (best == nil || len(s.constants) > len(best.constants)) {
			best = s
		}
	}
	return best
}

func switchOn(field translate.Guard, conditions [][]translate.Guard) *Switch {
	s := &Switch{read: field.Read, guarded: map[any][]int{}}
	for i, guards := range conditions {
		at := slices.IndexFunc(guards, func(g translate.Guard) bool { return g.Field == field.Field })
		if at < 0 {
			s.unguarded = append(s.unguarded, i)
			continue
		}
		for _, c := range guards[at].Constants {
			if s.guarded[c] == nil {
				s.constants = append(s.constants, c)
			}
			s.guarded[c] = append(s.guarded[c], i)
		}
	}
	return s
}

// Declare returns a message.Switch with the name, and its table.
func (s *Switch) Declare(name string, unit *translate.Unit) (function, table jen.Code) {
	tableName, rowOf := unit.Claim(name, "cases"), map[string]int{}
	var rows []jen.Code
	answer := func(indexes ...[]int) jen.Code {
		row := slices.Compact(slices.Sorted(slices.Values(slices.Concat(indexes...))))
		n, known := rowOf[fmt.Sprint(row)]
		if !known {
			n, rowOf[fmt.Sprint(row)] = len(rows), len(rows)
			rows = append(rows, jen.Lit(n).Op(":").ValuesFunc(func(g *jen.Group) {
				for _, i := range row {
					g.Lit(i)
				}
			}))
		}
		return jen.Return(jen.Id(tableName).Index(jen.Lit(n)), jen.True())
	}
	var texts, numbers []jen.Code
	for _, c := range s.constants {
		branch := jen.Case(jen.Lit(c)).Block(answer(s.guarded[c], s.unguarded))
		if _, isText := c.(string); isText {
			texts = append(texts, branch)
		} else {
			numbers = append(numbers, branch)
		}
	}
	body := []jen.Code{jen.Id("field").Op(":=").Add(s.read)}
	on := func(variable, method string, cases []jen.Code) {
		if cases != nil {
			body = append(body, jen.If(jen.List(jen.Id(variable), jen.Id("ok")).Op(":=").Id("field").Dot(method).Call(), jen.Id("ok")).
				Block(jen.Switch(jen.Id(variable)).Block(cases...), answer(s.unguarded)))
		}
	}
	on("text", "AsText", texts)
	on("number", "AsNumber", numbers)
	function = jen.Func().Id(name).Params(jen.Id("msg").Op("*").Qual(translate.MessagePackage, "Message")).
		Params(jen.Index().Int(), jen.Bool()).Block(append(body, jen.Return(jen.Nil(), jen.False()))...)
	return function, jen.Var().Id(tableName).Op("=").Index(jen.Op("...")).Index().Int().Add(translate.Lines(rows...))
}
