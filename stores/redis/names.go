package redis

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// maxTag is the longest text that is spelled out in the name of a key.
const maxTag = 256

var (
	tagEscaper  = strings.NewReplacer("%", "%25", "{", "%7B", "}", "%7D")
	globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
)

// A tag is text from a message, made fit for the name of a key: it is bounded,
// and cannot open or close a hash tag. No two texts have one tag.
type tag string

func tagOf(text string) tag {
	if len(text) > maxTag {
		sum := sha256.Sum256([]byte(text))
		return tag("%sha256-" + hex.EncodeToString(sum[:]))
	}
	return tag(tagEscaper.Replace(text))
}

// names is what every key of a relay starts with.
type names string

func (n names) value(k string) string { return string(n) + "kv:" + string(tagOf(k)) }

func (n names) list(route string, key tag) string { return n.lists(route) + string(key) + "}" }

// lists returns what the lists of a route start with.
func (n names) lists(route string) string { return string(n) + route + ":hist:{" }

func (n names) tombstone(route string, key tag) string {
	return string(n) + route + ":gone:{" + string(key) + "}"
}

func (n names) index(msgID string) string { return n.indexes() + string(tagOf(msgID)) + "}" }

// indexes returns what the index of every message starts with.
func (n names) indexes() string { return string(n) + "msg:{" }

// listPattern matches the lists of a route, or of all if it is empty.
func (n names) listPattern(route string) string {
	if route == "" {
		return globEscaper.Replace(string(n)) + "*:hist:{*"
	}
	return globEscaper.Replace(n.lists(route)) + "*"
}
