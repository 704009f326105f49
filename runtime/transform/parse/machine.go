package parse

import (
	"math"
	"strings"
	"unicode/utf8"
)

// An Op is what an [Instruction] does.
type Op uint8

// Take, Greedy and Lazy consume from Min to Max characters of Class.
const (
	Match      Op = iota // ends the match
	Literal              // consumes Text
	Take                 // takes all that it can, and never gives any back
	Greedy               // takes all that it can, and then fewer
	Lazy                 // takes as few as it can, and then more
	Either               // goes on, and if that fails, goes to N
	Jump                 // goes to N
	Save                 // sets span N
	TextStart            // \A
	TextEnd              // \z
	LineStart            // (?m:^)
	LineEnd              // (?m:$)
	WordEdge             // \b
	NoWordEdge           // \B
)

// An Instruction is one step of a match. A set of bytes is written as pairs, each the first and last of a range.
type Instruction struct {
	Op   Op
	Text string
	// Class has either all bytes beyond ASCII or none.
	Class string
	// Partial says that the class has only some characters beyond ASCII, so that the match gives up on meeting any.
	Partial bool
	// A Max of 0 is no limit.
	Min, Max int
	N        int
	// Next has the bytes with which the next instruction can succeed. It is for Greedy, Lazy and Either.
	Next string
}

// Backtracking can take exponential time. Past these bounds, a text is left to package regexp, which is linear.
const (
	workForEachByte = 16
	workForAnyText  = 2000
	maxChoices      = 4096
)

type outcome uint8

const (
	failed outcome = iota
	matched
	gaveUp
)

type byteSet [256]bool

type instruction struct {
	Instruction
	class, next *byteSet
	// plain marks a Take that has no Max, a Min of 0 or 1, and nothing to give up on.
	plain bool
	// stop is the one byte that is not in the class, or -1.
	stop int
}

// A machine finds the same match as package regexp, a run of characters at a time.
type machine struct {
	program []instruction
	bounded bool
}

// A choice is a place to come back to. What limit means depends on the instruction at pc.
type choice struct{ pc, at, limit int }

func newMachine(program []Instruction, bounded bool) *machine {
	sets := map[string]*byteSet{}
	setOf := func(ranges string) *byteSet {
		if sets[ranges] == nil {
			sets[ranges] = new(byteSet)
			for i := 0; i < len(ranges); i += 2 {
				for b := int(ranges[i]); b <= int(ranges[i+1]); b++ {
					sets[ranges][b] = true
				}
			}
		}
		return sets[ranges]
	}
	m := &machine{bounded: bounded}
	for _, in := range program {
		if in.Max == 0 {
			in.Max = math.MaxInt
		}
		ready := instruction{Instruction: in, class: setOf(in.Class), next: setOf(in.Next), stop: -1}
		ready.plain = in.Op == Take && in.Max == math.MaxInt && in.Min <= 1 && !in.Partial
		if c := in.Class; len(c) == 4 && c[0] == 0 && c[1]+2 == c[2] && c[3] == 0xff {
			ready.stop = int(c[1]) + 1
		}
		m.program = append(m.program, ready)
	}
	return m
}

// search finds the leftmost match.
func (m *machine) search(text string, spans []int) outcome {
	work := math.MaxInt
	if m.bounded {
		work = workForAnyText + workForEachByte*min(len(text), math.MaxInt/(2*workForEachByte))
	}
	var room []choice
	if m.bounded { // or it makes no choices
		room = make([]choice, 0, 64)
	}
	for start := 0; ; {
		for i := range spans {
			spans[i] = -1
		}
		var found outcome
		found, work = m.run(text, start, spans, room, work)
		if found != failed || start == len(text) || m.program[0].Op == TextStart {
			return found
		}
		_, width := utf8.DecodeRuneInString(text[start:])
		start += width
	}
}

// run matches at one place, and returns the work that is left.
func (m *machine) run(text string, at int, spans []int, choices []choice, work int) (outcome, int) {
	for pc := 0; ; {
		if work--; work < 0 || len(choices) > maxChoices {
			return gaveUp, 0
		}
		in, ok := &m.program[pc], true
		switch in.Op {
		case Match:
			return matched, work
		case Literal:
			if ok = at < len(text) && text[at] == in.Text[0] && (len(in.Text) == 1 || strings.HasPrefix(text[at:], in.Text)); ok {
				at += len(in.Text)
			}
		case Take, Greedy, Lazy:
			if in.plain {
				length := in.span(text[at:])
				at, work, ok = at+length, work-length, length >= in.Min
				break
			}
			least, count := in.scan(text, at, in.Min)
			end := least
			if ok = count == in.Min; ok && in.Op != Lazy && in.Max > in.Min {
				end, _ = in.scan(text, least, in.Max-in.Min)
			}
			if in.Partial && end < len(text) && text[end] >= utf8.RuneSelf {
				return gaveUp, 0
			}
			if ok && in.Op == Lazy {
				choices = append(choices, choice{pc, end, in.Max - in.Min})
			} else if ok && in.Op == Greedy && end > least {
				choices = append(choices, choice{pc, end, least})
			}
			work -= end - at
			at = end
		case Either:
			if !in.mayGoOn(text, at) {
				pc = in.N
				continue
			}
			choices = append(choices, choice{pc, at, 0})
		case Jump:
			pc = in.N
			continue
		case Save:
			if len(choices) > 0 {
				choices = append(choices, choice{pc, spans[in.N], 0})
			}
			spans[in.N] = at
		default:
			ok = holds(in.Op, text, at)
		}
		pc++

		for !ok {
			if len(choices) == 0 {
				return failed, work
			}
			c := &choices[len(choices)-1]
			in, from := &m.program[c.pc], c.at
			switch in.Op {
			case Save:
				spans[in.N] = c.at
			case Either:
				pc, at, ok = in.N, c.at, true
			case Greedy:
				ok = in.giveBack(text, c)
				pc, at, work = c.pc+1, c.at, work-(from-c.at)
			default:
				ok = in.takeMore(text, c)
				pc, at, work = c.pc+1, c.at, work-(c.at-from)
				if in.Partial && at < len(text) && text[at] >= utf8.RuneSelf {
					return gaveUp, 0
				}
			}
			if !ok || in.Op == Either {
				choices = choices[:len(choices)-1]
			}
		}
	}
}

// scan passes over at most limit characters of the class. It counts them only if there is a limit.
func (in *instruction) scan(text string, at, limit int) (end, count int) {
	if limit > len(text) && limit > in.Min {
		return at + in.span(text[at:]), 0
	}
	for ; count < limit && at < len(text) && in.class[text[at]]; count++ {
		_, width := utf8.DecodeRuneInString(text[at:])
		at += width
	}
	return at, count
}

// span returns how many bytes at the start of text are of the class.
func (in *instruction) span(text string) int {
	if in.stop >= 0 {
		if n := strings.IndexByte(text, byte(in.stop)); n >= 0 {
			return n
		}
		return len(text)
	}
	class := in.class
	for n := range len(text) {
		if !class[text[n]] {
			return n
		}
	}
	return len(text)
}

func (in *instruction) mayGoOn(text string, at int) bool { return at == len(text) || in.next[text[at]] }

// giveBack moves c back to the next place that is worth a try, but not before its limit.
func (in *instruction) giveBack(text string, c *choice) bool {
	for c.at > c.limit {
		_, width := utf8.DecodeLastRuneInString(text[c.limit:c.at])
		if c.at -= width; in.next[text[c.at]] {
			return true
		}
	}
	return false
}

// takeMore moves c on to the next place that is worth a try, by no more characters than its limit.
func (in *instruction) takeMore(text string, c *choice) bool {
	for c.limit > 0 && c.at < len(text) && in.class[text[c.at]] {
		_, width := utf8.DecodeRuneInString(text[c.at:])
		c.at += width
		c.limit--
		if in.mayGoOn(text, c.at) {
			return true
		}
	}
	return false
}

func holds(op Op, text string, at int) bool {
	switch op {
	case TextStart:
		return at == 0
	case TextEnd:
		return at == len(text)
	case LineStart:
		return at == 0 || text[at-1] == '\n'
	case LineEnd:
		return at == len(text) || text[at] == '\n'
	}
	edge := (at > 0 && isWord(text[at-1])) != (at < len(text) && isWord(text[at]))
	return edge == (op == WordEdge)
}

func isWord(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_'
}
