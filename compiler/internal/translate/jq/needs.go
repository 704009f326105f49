package jq

import (
	"slices"

	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// operandNeeds is what each operator needs of a reference that is its operand.
// An order never fails in jq, but every number is less than the empty string.
var operandNeeds = map[gojq.Operator]translate.Need{
	gojq.OpLt: translate.NeedsText, gojq.OpLe: translate.NeedsText, gojq.OpGt: translate.NeedsText, gojq.OpGe: translate.NeedsText,
	gojq.OpAdd: translate.NeedsText, gojq.OpUpdateAdd: translate.NeedsText, gojq.OpDiv: translate.NeedsText, gojq.OpUpdateDiv: translate.NeedsText,
	gojq.OpSub: translate.NeedsNumber, gojq.OpUpdateSub: translate.NeedsNumber, gojq.OpMul: translate.NeedsNumber, gojq.OpUpdateMul: translate.NeedsNumber,
	gojq.OpMod: translate.NeedsNumber, gojq.OpUpdateMod: translate.NeedsNumber,
}

// slotOf returns the reference that n reads, if that is all it does.
func (l *lowerer) slotOf(n node) (slot, bool) {
	if r, ok := n.(*read); ok {
		if i := slices.Index(l.refs, r.variable); i >= 0 {
			return l.src.slots[i], true
		}
	}
	return slot{}, false
}

// demand notes a need of each node that is a reference outside a string.
func (l *lowerer) demand(need translate.Need, nodes ...node) {
	for _, n := range nodes {
		if s, ok := l.slotOf(n); ok && need != 0 && s.retyped {
			l.needs.Add(s.Ref, need)
		}
	}
}

// demandParsed notes that a reference cannot be empty if it is all the text that next parses.
func (l *lowerer) demandParsed(text, next node) {
	if p, ok := next.(*pipe); ok {
		next = p.left
	}
	if parse, ok := next.(*native); !ok || !slices.Contains([]string{"ToNumber", "ToBoolean", "FromJSON"}, parse.method) {
		return
	}
	for {
		n, ok := text.(*native)
		if !ok || len(n.operands) != 1 {
			break
		}
		text = n.operands[0]
	}
	if s, ok := l.slotOf(text); ok {
		l.needs.Add(s.Ref, translate.NeedsText)
	}
}
