package jq

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/expr/jq"
)

const messageVariable = "$msg"

var messageUse = regexp.MustCompile(`\$msg\b(?:\.(\w+))?`)

// findMessageFields finds out which fields of $msg must be filled, and reports those that it does not have.
func (l *lowerer) findMessageFields() {
	if l.messageReads == 0 {
		return
	}
	var named []string
	for _, use := range messageUse.FindAllStringSubmatch(l.src.text+"\n"+l.linked, -1) {
		named = append(named, use[1])
	}
	l.messageFields = slices.DeleteFunc(jq.MessageFields(), func(field string) bool { return !slices.Contains(named, field) && !slices.Contains(named, "") })
	// A program that copies all of $msg gets the query once, in the attributes.
	if !strings.Contains(l.src.text+l.linked, "query") {
		l.messageFields = slices.DeleteFunc(l.messageFields, func(field string) bool { return field == "query" })
	}
	var selected []token
	for i, t := range l.src.tokens {
		if t.text == messageVariable && l.src.tokenText(i-1) == "as" {
			return // some of its uses are of another variable
		}
		if l.src.tokenText(i-1) == messageVariable && len(t.text) > 1 && t.text[0] == '.' {
			selected = append(selected, t)
		}
	}
	for _, t := range selected {
		if field := t.text[1:]; !slices.Contains(jq.MessageFields(), field) {
			p := translate.Problem{At: t.at, Message: "$msg has no field " + field, Help: "the body is the input, or $msg.bodyText as text"}
			if nearest, ok := diag.Nearest(field, jq.MessageFields()); ok {
				p.Help = "did you mean " + strconv.Quote(nearest) + "?"
			}
			l.problems = append(l.problems, p)
		}
	}
}

func literals(texts []string) (codes []jen.Code) {
	for _, text := range texts {
		codes = append(codes, jen.Lit(text))
	}
	return codes
}
