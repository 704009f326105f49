package hop

import (
	"bytes"
	"iter"
	"path"
	"strconv"
	"strings"
)

func marksCredential(folded []byte) bool {
	var word, previous []byte
	for len(folded) > 0 {
		word, folded = firstWord(folded)
		switch {
		case string(word) == "key" && !plainKeys[string(previous)]:
			return true
		case string(word) == "token" && plainTokens[string(previous)]:
		case credentialWords[string(word)] || hasEnding(word):
			return true
		}
		previous = word
	}
	return false
}

func hasEnding(word []byte) bool {
	for _, ending := range credentialEndings {
		if start := len(word) - len(ending); start >= 0 && string(word[start:]) == ending {
			return true
		}
	}
	return false
}

// CredentialParameter reports whether the name of a query parameter marks a credential.
// A signature is one there, since it makes the URL itself a permit.
func CredentialParameter(name string) bool {
	folded := fold(nil, name)
	switch string(folded) {
	case "code", "sig", "hmac":
		return true
	}
	return bytes.HasSuffix(folded, []byte("signature")) || marksCredential(folded)
}

// WithoutCredentials returns a query as it was, less the credentials whose names keep refuses.
func WithoutCredentials(query string, keep func(name string) bool) string {
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(pair, "=")
		name = unescape(name)
		if !CredentialParameter(name) || keep(name) {
			kept = append(kept, pair)
		}
	}
	return strings.Join(kept, "&")
}

// Parameters yields the decoded names and values of a query. Bytes that are not UTF-8 become U+FFFD.
func Parameters(query string) iter.Seq2[string, string] {
	decode := func(text string) string {
		return strings.ToValidUTF8(unescape(strings.ReplaceAll(text, "+", " ")), "\uFFFD")
	}
	return func(yield func(name, text string) bool) {
		for pair := range strings.SplitSeq(query, "&") {
			name, text, _ := strings.Cut(pair, "=")
			if pair != "" && !yield(decode(name), decode(text)) {
				return
			}
		}
	}
}

// unescape undoes percent-encoding. net/url would add to the size of every relay.
func unescape(text string) string {
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
}

// URLHasCredentials reports whether the text of a URL has a user, or a credential in its query.
func URLHasCredentials(text string) bool {
	rest, query, _ := strings.Cut(text, "?")
	_, rest, _ = strings.Cut(rest, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return strings.Contains(authority, "@") || WithoutCredentials(query, func(string) bool { return false }) != query
}

// Matches reports whether a name fits one of some globs, in any case.
func Matches(globs []string, name string) bool {
	for _, glob := range globs {
		if ok, _ := path.Match(strings.ToLower(glob), strings.ToLower(name)); ok { // the compiler reports a malformed one
			return true
		}
	}
	return false
}
