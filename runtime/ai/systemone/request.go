package systemone

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The ids of the questions that are not named for a candidate.
const (
	choiceID   = "destination"
	followUpID = "follow_up"
)

// encode writes the request by hand, because options must keep their order.
func (c *client) encode(q *model.Question) []byte {
	b := append(make([]byte, 0, roomFor(q)), `{"model":`...)
	b = append(value.AppendString(b, c.id), ',')
	if c.wrapped {
		b = append(b, `"input":{`...)
	}
	b = appendState(append(b, `"state":`...), q)
	b = appendQuestions(append(b, `,"questions":`...), q)
	if c.wrapped {
		b = append(b, '}')
	}
	return append(b, '}')
}

// roomFor returns a size that most requests fit in.
func roomFor(q *model.Question) int {
	size := 384 + len(q.System)
	for _, t := range q.Turns {
		size += 32 + len(t.Content)*5/4
	}
	for _, c := range q.Candidates {
		size += 8 + len(c.Name) + len(c.Description)
		if q.Multi {
			size += 160 + len(q.System)
		}
	}
	return size
}

func appendState(b []byte, q *model.Question) []byte {
	if len(q.Turns) == 1 {
		content := q.Turns[0].Content
		if q.JSON && strings.IndexAny(content, `{["`) == 0 && content != `""` { // a state is never a bare number, boolean or null
			return append(b, content...)
		}
		return value.AppendString(b, cmp.Or(content, "(empty message)")) // some servers refuse an empty state
	}
	b = append(b, '[')
	for _, t := range q.Turns {
		b = value.AppendString(append(b, `{"role":`...), t.Role)
		b = value.AppendString(append(b, `,"content":`...), t.Content)
		b = append(b, "},"...)
	}
	return value.Close(b, ']')
}

func appendQuestions(b []byte, q *model.Question) []byte {
	b = append(b, '{')
	switch {
	case q.FollowUp:
		b = openQuestion(b, followUpID, "noul", q.System, "Does the last message follow up the one before it?")
		b = append(b, `"true":"It continues the same matter","false":"It raises a new matter"}},`...)
	case q.Multi:
		for i, c := range q.Candidates {
			b = openQuestion(b, idOf(q.Candidates, i), "noul", q.System, "Should "+c.Name+" get this message?")
			b = value.AppendString(append(b, `"true":`...), c.Description)
			b = append(b, `,"false":"Anything else"}},`...)
		}
	default:
		b = openQuestion(b, choiceID, "choice", q.System, "Which destination should get this message?")
		for i, c := range q.Candidates {
			b = append(value.AppendString(b, idOf(q.Candidates, i)), ':')
			b = append(value.AppendString(b, c.Description), ',')
		}
		b = append(value.Close(b, '}'), "},"...)
	}
	return value.Close(b, '}')
}

// openQuestion writes a question as far as the opening brace of its criteria.
func openQuestion(b []byte, id, kind, system, text string) []byte {
	b = value.AppendString(b, id)
	b = value.AppendString(append(b, `:{"type":`...), kind)
	b = append(b, `,"instructions":"`...)
	if system != "" {
		b = append(value.AppendEscaped(b, system), `\n\n`...)
	}
	return append(value.AppendEscaped(b, text), `","criteria":{`...)
}

// idOf returns a candidate's name if every server takes that as an id, and otherwise one that no candidate has.
func idOf(candidates []settings.Candidate, i int) string {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	}
	if name := candidates[i].Name; len(name) <= 64 && !strings.ContainsFunc(name, foreign) {
		return name
	}
	id := "option_" + strconv.Itoa(i+1)
	for slices.ContainsFunc(candidates, func(c settings.Candidate) bool { return c.Name == id }) {
		id += "_"
	}
	return id
}
