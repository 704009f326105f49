package llmfake

import (
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type set map[string]bool

func setOf(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

var (
	stopWords = setOf(`about all and any are been but can could did does for from get got had has have hello how
		its just not our out please that thanks the their them then there they this was were what when where
		which who why will with would you your`)
	// cues are words that point back to an earlier message.
	cues = setOf("again already earlier previous same still yet")
)

// wordsOf returns the stems of the words that count. Of a JSON object only the
// values do, since its keys are the same in every message.
func wordsOf(text string) set {
	words := set{}
	if root, ok := value.Parse(text); ok {
		words.addValues(root.Expand())
	} else {
		words.addText(text)
	}
	return words
}

func (s set) addValues(v value.Value) {
	s.addText(v.Text())
	for item := range v.Items() {
		s.addValues(item)
	}
	for _, member := range v.All() {
		s.addValues(member)
	}
}

func (s set) addText(text string) {
	apart := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), apart) {
		if utf8.RuneCountInString(word) >= 3 && !stopWords[word] {
			s[stem(word)] = true
		}
	}
}

// stem makes one word of charge, charges, charged and charging.
func stem(word string) string {
	for _, suffix := range []string{"s", "ing", "ed", "e"} {
		if rest, ok := strings.CutSuffix(word, suffix); ok && len(rest) >= 3 && !strings.HasSuffix(word, "ss") {
			word = rest
		}
	}
	return word
}

func shared(a, b set) (n float64) {
	for word := range a {
		if b[word] {
			n++
		}
	}
	return n
}

// followUpScore counts the words that the last message shares with earlier ones, and two for each cue.
func followUpScore(turns []model.Turn) float64 {
	earlier := set{}
	for _, t := range turns[:len(turns)-1] {
		if t.Role == "user" {
			maps.Copy(earlier, wordsOf(t.Content))
		}
	}
	last := wordsOf(turns[len(turns)-1].Content)
	return shared(last, earlier) + 2*shared(last, cues)
}
