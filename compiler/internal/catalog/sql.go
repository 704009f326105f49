package catalog

import (
	"regexp"
	"strconv"
	"strings"
)

// sqlToken matches a comment, a quoted text or name, a word, a parameter, the opening of a dollar quote, or any other sign.
var sqlToken = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|[\pL_][\pL\d_$]*|\$\d+|\$\w*\$|\S`)

// Statement checks the SQL that field points to, as far as that needs no server, and returns how many parameters it has.
func (c *Checker) Statement(field *string) (parameters int, ok bool) {
	if !c.Known(field) {
		return 0, false
	}
	used, ended := map[int]bool{}, false
	for rest := *field; ; {
		at := sqlToken.FindStringIndex(rest)
		if at == nil {
			break
		}
		token := rest[at[0]:at[1]]
		rest = rest[at[1]:]
		switch {
		case strings.HasPrefix(token, "--"), strings.HasPrefix(token, "/*"):
		case token == ";":
			ended = true
		case ended:
			c.Errorf(field, "sql must be one statement").Helpf("join several with WITH, or call a function")
			return 0, false
		case token == "'", token == `"`:
			c.Errorf(field, "sql has a %s that is not closed", token)
			return 0, false
		case len(token) > 1 && token[0] == '$' && strings.HasSuffix(token, "$"):
			_, rest, _ = strings.Cut(rest, token)
		case len(token) > 1 && token[0] == '$':
			n, _ := strconv.Atoi(token[1:]) // one out of range leaves a gap
			used[n], parameters = true, max(parameters, n)
		}
	}
	for n := 1; n < parameters; n++ {
		if !used[n] {
			c.Errorf(field, "sql has $%d, but no $%d", parameters, n)
			return 0, false
		}
	}
	return parameters, true
}
