// Package fallback matches with package regexp, which a relay whose patterns never backtrack does not link.
package fallback

import (
	"regexp"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/transform/parse"
)

// Regexp compiles a valid expression when it is first needed.
func Regexp(expression string) parse.Matcher {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return func(text string, spans []int) bool {
		found := compiled().FindStringSubmatchIndex(text)
		if found == nil {
			return false
		}
		for i, name := range compiled().SubexpNames() {
			if name != "" {
				spans = spans[copy(spans, found[2*i:2*i+2]):]
			}
		}
		return true
	}
}
