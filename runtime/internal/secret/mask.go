// Package secret finds a relay's secrets and keeps them out of what it writes.
package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// shortest is the length below which masking would only garble other text.
const shortest = 3

// A Masker replaces secrets in text with their names. It never forgets one, so
// that values from before a reload stay hidden. The zero Masker knows none, and
// it is safe for concurrent use.
type Masker struct {
	mu       sync.Mutex
	known    [][2]string // spelling, mask
	replacer atomic.Pointer[replacer]
}

// A replacer spares most texts the copy that a [strings.Replacer] makes even of one that it leaves alone.
type replacer struct {
	*strings.Replacer
	// starts is true at the hash of the first bytes of each spelling.
	starts [1 << 12]bool
}

// hashStart needs a text that is no shorter than shortest.
func hashStart(text string) int {
	return (int(text[0])<<8 ^ int(text[1])<<4 ^ int(text[2])) & (1<<12 - 1)
}

func (r *replacer) mayMatch(text string) bool {
	for ; len(text) >= shortest; text = text[1:] {
		if r.starts[hashStart(text)] {
			return true
		}
	}
	return false
}

// Add hides a secret, as it is and as common encodings spell it.
func (m *Masker) Add(name, secret string) {
	if len(secret) < shortest {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range spellings(secret) {
		if pair := [2]string{s, "‹secret:" + name + "›"}; len(s) >= shortest && !slices.Contains(m.known, pair) {
			m.known = append(m.known, pair)
		}
	}
	// Longest first, so that a secret inside another does not expose the rest.
	slices.SortStableFunc(m.known, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	var pairs []string
	r := new(replacer)
	for _, pair := range m.known {
		pairs = append(pairs, pair[:]...)
		r.starts[hashStart(pair[0])] = true
	}
	r.Replacer = strings.NewReplacer(pairs...)
	m.replacer.Store(r)
}

func spellings(secret string) []string {
	quoted := strconv.Quote(secret)
	all := []string{
		secret,
		strings.TrimSpace(secret),
		quoted[1 : len(quoted)-1],
		string(value.AppendEscaped(nil, secret)),
		url.QueryEscape(secret),
		url.PathEscape(secret),
		(&url.URL{Path: secret}).EscapedPath(),
	}
	for _, enc := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
		all = append(all, enc.EncodeToString([]byte(secret)))
	}
	// A jq error quotes up to 30 bytes of a value, and marks where it cut.
	escaped := string(value.AppendEscaped(nil, secret))
	for n := shortest + 1; n < min(len(escaped), 30); n++ {
		all = append(all, escaped[:n]+" ...")
	}
	return all
}

// Mask returns text without the secrets in it.
func (m *Masker) Mask(text string) string {
	if r := m.replacer.Load(); r != nil && r.mayMatch(text) {
		return r.Replace(text)
	}
	return text
}

// MaskError returns an error with err's text, masked, and nothing else of err.
func (m *Masker) MaskError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(m.Mask(err.Error()))
}

// MaskValue returns v with every string in it masked.
func (m *Masker) MaskValue(v value.Value) value.Value {
	if m.replacer.Load() == nil {
		return v
	}
	switch v = v.Expand(); v.Kind() {
	case value.KindString:
		return value.String(m.Mask(v.Text()))
	case value.KindArray:
		var items []value.Value
		for item := range v.Items() {
			items = append(items, m.MaskValue(item))
		}
		return value.Array(items)
	case value.KindObject:
		var members []value.Member
		for key, member := range v.All() {
			members = append(members, value.Member{Key: key, Value: m.MaskValue(member)})
		}
		return value.Object(members)
	}
	return v
}

// MaskJSON returns valid JSON text with every string in it masked, keys too.
// What holds no secret stays byte for byte.
func (m *Masker) MaskJSON(text []byte) []byte {
	if m.replacer.Load() == nil {
		return text
	}
	out := make([]byte, 0, len(text))
	for {
		start := bytes.IndexByte(text, '"')
		if start < 0 {
			return append(out, text...)
		}
		end := start + 1
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		v, _ := value.Parse(value.View(text[start : end+1]))
		if masked := m.Mask(v.Text()); masked != v.Text() {
			out = value.AppendString(append(out, text[:start]...), masked)
		} else {
			out = append(out, text[:end+1]...)
		}
		text = text[end+1:]
	}
}
