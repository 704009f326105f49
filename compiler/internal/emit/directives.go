package emit

import (
	"bytes"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// withDirectives returns formatted source with a line directive before each line that
// follows a mark of a place. A mark holds until the next, or to the end of its block.
func withDirectives(source []byte) []byte {
	type mark struct {
		indent int
		place  []byte
	}
	var out []byte
	var marks []mark
	for line := range bytes.Lines(source) {
		text := bytes.TrimLeft(line, "\t")
		indent := len(line) - len(text)
		place, isMark := bytes.CutPrefix(text, []byte(translate.PlaceMark))
		if !isMark && (bytes.HasPrefix(text, []byte("//")) || len(bytes.TrimSpace(text)) == 0) {
			continue
		}
		for len(marks) > 0 && marks[len(marks)-1].indent > indent {
			marks = marks[:len(marks)-1]
		}
		if isMark {
			marks = append(marks, mark{indent, place})
			continue
		}
		if len(marks) > 0 {
			out = append(append(out, "//line "...), marks[len(marks)-1].place...)
		}
		out = append(out, line...)
	}
	return out
}
