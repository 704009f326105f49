package schemaset

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

const (
	maxProblems = 5
	maxKey      = 48
	maxMessage  = 200
)

type problem struct {
	path    []string // the tokens of a JSON pointer
	message string
}

// Describe lists the first problems that err finds in instance, in the order of
// their paths. The result shares no memory with instance. Without one, a key
// made of digits reads as an index.
func Describe(err *jsonschema.ValidationError, instance any) string {
	problems := leaves(nil, err)
	slices.SortFunc(problems, compare)
	problems = slices.CompactFunc(problems, func(a, b problem) bool { return compare(a, b) == 0 })
	var parts []string
	for _, p := range problems[:min(len(problems), maxProblems)] {
		if at := locate(p.path, instance); at != "" {
			p.message = at + ": " + p.message
		}
		parts = append(parts, p.message)
	}
	if more := len(problems) - maxProblems; more > 0 {
		parts = append(parts, "and "+strconv.Itoa(more)+" more")
	}
	return strings.Join(parts, "; ")
}

func leaves(problems []problem, err *jsonschema.ValidationError) []problem {
	if len(err.Causes) == 0 {
		return append(problems, problem{strings.Split(err.InstanceLocation, "/")[1:], clip(reword(err), maxMessage)})
	}
	for _, cause := range err.Causes {
		problems = leaves(problems, cause)
	}
	return problems
}

// reword takes the body's strings, and the order of a map, out of a message.
func reword(err *jsonschema.ValidationError) string {
	if i := strings.LastIndex(err.Message, " is not valid '"); i >= 0 && strings.HasSuffix(err.KeywordLocation, "/format") {
		return err.Message[i+1:]
	}
	if list, ok := strings.CutPrefix(err.Message, "additionalProperties '"); ok {
		names := strings.Split(strings.TrimSuffix(list, "' not allowed"), "', '")
		for i, name := range names {
			names[i] = clip(name, maxKey)
		}
		slices.Sort(names)
		return "additionalProperties '" + strings.Join(names, "', '") + "' not allowed"
	}
	return err.Message
}

func compare(a, b problem) int {
	return cmp.Or(slices.CompareFunc(a.path, b.path, compareTokens), strings.Compare(a.message, b.message))
}

// compareTokens puts indexes in their order, and before keys.
func compareTokens(a, b string) int {
	rank := func(token string) int {
		if isIndex(token) {
			return len(token)
		}
		return 1 << 30
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}

func isIndex(token string) bool { return token != "" && strings.Trim(token, "0123456789") == "" }

// locate writes a path as in items[0].price.
func locate(tokens []string, instance any) string {
	var path string
	for _, token := range tokens {
		key, _ := url.PathUnescape(token)
		key = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
		members, isObject := instance.(map[string]any)
		items, _ := instance.([]any)
		instance = members[key]
		switch {
		case !isObject && isIndex(key):
			path += "[" + clip(key, maxKey) + "]"
			if i, _ := strconv.Atoi(key); i < len(items) {
				instance = items[i]
			}
		case strings.ContainsAny(key, ".[] ") || strconv.Quote(key) != `"`+key+`"`:
			path += "[" + strconv.Quote(clip(key, maxKey)) + "]"
		default:
			path += "." + clip(key, maxKey)
		}
	}
	return clip(strings.TrimPrefix(path, "."), maxMessage)
}

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
