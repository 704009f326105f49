package pattern

import (
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
)

// lookAhead tells each choice which bytes can follow it, and removes the choice from
// runs that gain nothing by giving characters back, such as \S+ before a space.
func lookAhead(program []parse.Instruction) {
	for pc := range program {
		in := &program[pc]
		if in.Op != parse.Greedy && in.Op != parse.Lazy && in.Op != parse.Either {
			continue
		}
		var next byteSet
		next.addFirst(program, pc+1, map[int]bool{})
		switch {
		case in.Op == parse.Greedy && alwaysMatches(program, pc+1), in.Op != parse.Either && !next.meets(in):
			in.Op = parse.Take
		default:
			in.Next = next.ranges()
		}
	}
}

func alwaysMatches(program []parse.Instruction, pc int) bool {
	for program[pc].Op == parse.Save {
		pc++
	}
	return program[pc].Op == parse.Match
}

type byteSet [256]bool

// addFirst adds each byte in front of which the program may succeed from pc.
func (s *byteSet) addFirst(program []parse.Instruction, pc int, seen map[int]bool) {
	for ; !seen[pc]; pc++ {
		seen[pc] = true
		switch in := &program[pc]; in.Op {
		case parse.Match:
			s.addRange(0, 0xff)
			return
		case parse.TextEnd:
			return
		case parse.Literal:
			s[in.Text[0]] = true
			return
		case parse.Take, parse.Greedy, parse.Lazy:
			s.addClass(in)
			if in.Min > 0 {
				return
			}
		case parse.Either:
			s.addFirst(program, in.N, seen)
		case parse.Jump:
			pc = in.N - 1
		}
	}
}

// addClass adds the bytes with which a character of a run may start.
func (s *byteSet) addClass(in *parse.Instruction) {
	for i := 0; i < len(in.Class); i += 2 {
		s.addRange(int(in.Class[i]), int(in.Class[i+1]))
	}
	if in.Partial {
		s.addRange(utf8.RuneSelf, 0xff)
	}
}

func (s *byteSet) addRange(first, last int) {
	for b := first; b <= last; b++ {
		s[b] = true
	}
}

// meets reports whether a character of a run may start with a byte of s.
func (s *byteSet) meets(in *parse.Instruction) bool {
	var class byteSet
	class.addClass(in)
	for b := range class {
		if class[b] && s[b] {
			return true
		}
	}
	return false
}

// ranges spells s as an instruction does.
func (s *byteSet) ranges() string {
	var pairs []byte
	for b, in := range s {
		if in && b > 0 && s[b-1] {
			pairs[len(pairs)-1] = byte(b)
		} else if in {
			pairs = append(pairs, byte(b), byte(b))
		}
	}
	return string(pairs)
}
