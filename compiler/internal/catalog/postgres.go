package catalog

import (
	"regexp"

	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	postgresSources = Table{{
		Type: "postgres", Mode: "subscribe", Settings: keys[settings.PostgresInput](),
		Package: "postgres", Constructor: "Source",
		Ordered: true, Keyed: always, Acks: always, Prefetches: true,
	}}
	postgresDestinations = Table{{
		Type: "postgres", Settings: keys[settings.PostgresOutput](),
		Package: "postgres", Constructor: "Destination",
		Check:     checks((*Checker).postgresOutput),
		Arguments: typed(func(k *settings.PostgresOutput) []Argument { return []Argument{Program{&k.Args}} }),
	}}
)

func (c *Checker) postgresOutput(s *settings.PostgresOutput) {
	c.nativeBatch(s)
	parameters, ok := c.Statement(&s.SQL)
	if given, known := arrayLength(s.Args); ok && known && given != parameters {
		c.Errorf(&s.Args, "sql takes an array of length %d, and args gives one of length %d", parameters, given)
	}
}

// arrayLength returns the length of the array that program gives, if it is a plain list of fields and constants.
func arrayLength(program settings.JQ) (n int, known bool) {
	q, err := gojq.Parse(string(program))
	if err != nil || q.Term == nil || q.Term.Array == nil || len(q.Term.SuffixList) > 0 {
		return 0, false
	}
	return outputCount(q.Term.Array.Query)
}

func outputCount(q *gojq.Query) (n int, known bool) {
	switch {
	case q == nil:
		return 0, true
	case q.Op == gojq.OpComma:
		left, leftKnown := outputCount(q.Left)
		right, rightKnown := outputCount(q.Right)
		return left + right, leftKnown && rightKnown
	}
	return 1, plainValue.MatchString(q.String()) && q.String() != ".."
}

// plainValue matches a path of names, a variable, a number and a string with no interpolation.
var plainValue = regexp.MustCompile(`^([.$\d][\w.]*|"[^"\\]*"|null|true|false)$`)
