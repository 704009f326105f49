package workbench

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// absent stands for a key that is not there.
type absent struct{}

// decode returns the value of valid JSON, with its numbers as they are written.
func decode(text string) (v any) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	_ = d.Decode(&v)
	return v
}

func jsonText(v any) string {
	if _, ok := v.(absent); ok {
		return "nothing"
	}
	var out strings.Builder
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	if e.Encode(v) != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// compareBody holds a body against a string, as text, or against another value, as JSON.
func compareBody(written json.RawMessage, body string, partly bool) []string {
	if written == nil {
		return nil
	}
	want := decode(string(written))
	switch text, isText := want.(string); {
	case isText && partly && strings.Contains(body, text):
		return nil
	case isText && partly:
		return []string{"want text with " + jsonText(text), "got  " + jsonText(body)}
	case isText:
		return compare("", text, body, false)
	case !json.Valid([]byte(body)):
		return []string{"want JSON", "got  " + jsonText(body)}
	}
	return compare("$", want, decode(body), partly)
}

// compare returns a line for each place below path where two JSON values differ.
// With partly, got may have more keys.
func compare(path string, want, got any, partly bool) (lines []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return compareObjects(path, want, got, partly)
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				lines = append(lines, compare(fmt.Sprintf("%s[%d]", path, i), want[i], got[i], partly)...)
			}
			return lines
		}
	case json.Number:
		if got, ok := got.(json.Number); ok && sameNumber(want, got) {
			return nil
		}
	default:
		if want == got {
			return nil
		}
	}
	if path == "" {
		return []string{"want " + jsonText(want), "got  " + jsonText(got)}
	}
	return []string{fmt.Sprintf("%s: want %s, got %s", path, jsonText(want), jsonText(got))}
}

func compareObjects(path string, want, got map[string]any, partly bool) (lines []string) {
	member := func(object map[string]any, key string) any {
		if v, ok := object[key]; ok {
			return v
		}
		return absent{}
	}
	keys := slices.Collect(maps.Keys(want))
	if !partly {
		keys = slices.AppendSeq(keys, maps.Keys(got))
	}
	for _, key := range setOf(keys) {
		lines = append(lines, compare(path+"."+key, member(want, key), member(got, key), partly)...)
	}
	return lines
}

// sameNumber is exact, so that ids too long for a float64 are told apart.
func sameNumber(a, b json.Number) bool {
	x, okX := new(big.Rat).SetString(string(a))
	y, okY := new(big.Rat).SetString(string(b))
	return a == b || okX && okY && x.Cmp(y) == 0
}
