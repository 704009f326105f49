package pattern

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
)

// maxInstructions bounds the table in generated code.
const maxInstructions = 4000

var assertions = map[syntax.Op]parse.Op{
	syntax.OpBeginText: parse.TextStart, syntax.OpEndText: parse.TextEnd, syntax.OpBeginLine: parse.LineStart,
	syntax.OpEndLine: parse.LineEnd, syntax.OpWordBoundary: parse.WordEdge, syntax.OpNoWordBoundary: parse.NoWordEdge,
}

type assembler struct {
	program []parse.Instruction
	groups  map[int]int // the numbers of the named groups, by their index in the expression
	// unsupported is set if only package regexp can match the expression.
	unsupported bool
}

// program returns the instructions for tree, if there can be any, and whether package regexp is needed too.
func program(tree *syntax.Regexp, groups map[int]int) (_ []parse.Instruction, needsRegexp bool) {
	a := &assembler{groups: groups}
	a.node(tree)
	if a.unsupported {
		return nil, true
	}
	a.add(parse.Instruction{Op: parse.Match})
	lookAhead(a.program)
	backtracks := slices.ContainsFunc(a.program, func(in parse.Instruction) bool {
		return in.Partial || in.Op == parse.Greedy || in.Op == parse.Lazy || in.Op == parse.Either
	})
	return a.program, backtracks || a.program[0].Op != parse.TextStart
}

func (a *assembler) add(in parse.Instruction) int {
	a.program = append(a.program, in)
	a.unsupported = a.unsupported || len(a.program) > maxInstructions
	return len(a.program) - 1
}

// land makes the instruction at pc lead to the next one that is added.
func (a *assembler) land(pc int) { a.program[pc].N = len(a.program) }

func (a *assembler) node(re *syntax.Regexp) {
	if a.unsupported {
		return
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpLiteral:
		a.literal(re)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		ranges, _ := classOf(re)
		a.add(run(parse.Take, ranges, 1, 1))
	case syntax.OpCapture:
		group, named := a.groups[re.Cap]
		if named {
			a.add(parse.Instruction{Op: parse.Save, N: 2 * group})
		}
		a.node(re.Sub[0])
		if named {
			a.add(parse.Instruction{Op: parse.Save, N: 2*group + 1})
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			a.node(sub)
		}
	case syntax.OpAlternate:
		var exits []int
		for _, sub := range re.Sub[:len(re.Sub)-1] {
			either := a.add(parse.Instruction{Op: parse.Either})
			a.node(sub)
			exits = append(exits, a.add(parse.Instruction{Op: parse.Jump}))
			a.land(either)
		}
		a.node(re.Sub[len(re.Sub)-1])
		for _, pc := range exits {
			a.land(pc)
		}
	case syntax.OpStar:
		a.repeat(re, 0, -1)
	case syntax.OpPlus:
		a.repeat(re, 1, -1)
	case syntax.OpQuest:
		a.repeat(re, 0, 1)
	case syntax.OpRepeat:
		a.repeat(re, re.Min, re.Max)
	default:
		a.add(parse.Instruction{Op: assertions[re.Op]})
	}
}

func (a *assembler) literal(re *syntax.Regexp) {
	// To package regexp, a byte that is not UTF-8 is U+FFFD.
	odd := func(r rune) bool { return r == utf8.RuneError || !utf8.ValidRune(r) }
	if re.Flags&syntax.FoldCase == 0 && !slices.ContainsFunc(re.Rune, odd) {
		a.add(parse.Instruction{Op: parse.Literal, Text: string(re.Rune)})
		return
	}
	for _, r := range re.Rune {
		a.add(run(parse.Take, variants(r, re.Flags), 1, 1))
	}
}

// repeat takes a negative most for no limit.
func (a *assembler) repeat(re *syntax.Regexp, least, most int) {
	sub, lazy := re.Sub[0], re.Flags&syntax.NonGreedy != 0
	if ranges, ok := classOf(sub); ok && most != 0 {
		op := parse.Greedy
		if least == most {
			op = parse.Take
		} else if lazy {
			op = parse.Lazy
		}
		a.add(run(op, ranges, least, max(most, 0)))
		return
	}
	if most != 1 && most != least && mayBeEmpty(sub) { // package regexp has its own rules for a loop that consumes nothing
		a.unsupported = true
		return
	}
	for range least {
		a.node(sub)
	}
	if most < 0 {
		top := len(a.program)
		exit := a.optional(lazy)
		a.node(sub)
		a.add(parse.Instruction{Op: parse.Jump, N: top})
		a.land(exit)
		return
	}
	var exits []int
	for range most - least {
		exits = append(exits, a.optional(lazy))
		a.node(sub)
	}
	for _, pc := range exits {
		a.land(pc)
	}
}

// optional starts a part that may be skipped, and returns the instruction that skips it.
func (a *assembler) optional(lazy bool) int {
	either := a.add(parse.Instruction{Op: parse.Either})
	if !lazy {
		return either
	}
	skip := a.add(parse.Instruction{Op: parse.Jump})
	a.land(either)
	return skip
}

func mayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, mayBeEmpty)
	case syntax.OpRepeat:
		return re.Min == 0 || mayBeEmpty(re.Sub[0])
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
	}
	return true
}

// classOf returns the ranges of an expression that matches one character.
func classOf(re *syntax.Regexp) (ranges []rune, ok bool) {
	switch re.Op {
	case syntax.OpCharClass:
		return re.Rune, true
	case syntax.OpAnyChar:
		return []rune{0, unicode.MaxRune}, true
	case syntax.OpAnyCharNotNL:
		return []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}, true
	case syntax.OpLiteral:
		return variants(re.Rune[0], re.Flags), len(re.Rune) == 1
	}
	return nil, false
}

// variants returns the ranges of the characters that r matches.
func variants(r rune, flags syntax.Flags) []rune {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	return ranges
}

func run(op parse.Op, ranges []rune, least, most int) parse.Instruction {
	in := parse.Instruction{Op: op, Min: least, Max: most}
	var class byteSet
	for i := 0; i < len(ranges); i += 2 {
		first, last := ranges[i], ranges[i+1]
		class.addRange(int(first), int(min(last, unicode.MaxASCII)))
		if first <= utf8.RuneSelf && last == unicode.MaxRune {
			class.addRange(utf8.RuneSelf, 0xff)
		} else if last >= utf8.RuneSelf {
			in.Partial = true
		}
	}
	in.Class = class.ranges()
	return in
}
