// Package hop knows, by their names, the headers that stop at a relay. All its
// functions take a header's name in canonical form.
package hop

import "bytes"

// Only reports whether a header describes one connection, or proves who was on it.
func Only(name string) bool {
	switch name {
	case "Host", "Accept-Encoding", "Proxy-Authenticate", "Proxy-Authorization", "Authorization", "Cookie":
		return true
	}
	return Framing(name)
}

// Framing reports whether a header belongs to the library that writes a request, so that nobody else can set it.
func Framing(name string) bool {
	switch name {
	case "Connection", "Proxy-Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect", "Content-Length":
		return true
	}
	return false
}

// A Kind says what a header is for.
type Kind uint8

// The kinds of header.
const (
	// Other is any header that may mean something to one receiver.
	Other Kind = iota
	// Descriptive headers describe the body, the trace or a known sender's webhook, or say which answer is wanted.
	Descriptive
	// Connection headers are about one connection.
	Connection
	// Credential headers prove who the sender is.
	Credential
	// Steering headers tell a proxy or a server who calls, where to go or which method to use.
	Steering
)

// KindOf returns the kind of a header.
func KindOf(name string) Kind {
	switch name {
	case "Content-Type", "Accept", "Idempotency-Key":
		return Descriptive
	case "User-Agent":
		return Other
	case "Host", "Accept-Encoding", "Proxy-Authenticate":
		return Connection
	}
	if Framing(name) {
		return Connection
	}
	var buf [64]byte
	folded := fold(buf[:0], name)
	switch {
	case descriptive[string(folded)]:
		return Descriptive
	case marksCredential(folded):
		return Credential
	case steering[string(folded)] || hasPrefix(folded, steeringPrefixes):
		return Steering
	case hasPrefix(folded, descriptivePrefixes):
		return Descriptive
	}
	return Other
}

// Seals reports whether a header is a digest or a signature, which holds for only one body.
func Seals(name string) bool {
	switch name {
	case "Content-Type", "Content-Length", "Accept", "User-Agent", "Idempotency-Key":
		return false
	}
	var buf [64]byte
	for rest := fold(buf[:0], name); len(rest) > 0; {
		var word []byte
		word, rest = firstWord(rest)
		switch string(word) {
		case "signature", "sig", "hmac", "hmacsha256", "digest", "checksum", "md5", "sha1", "sha256", "sha512", "crc32", "crc32c":
			return true
		}
	}
	return name == "X-Goog-Hash"
}

// fold appends name in lower case, with a hyphen for each separator: CGI and its heirs read them all alike.
func fold(dst []byte, name string) []byte {
	for _, c := range []byte(name) {
		switch {
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		case c == '_' || c == '.' || c == '[' || c == ']':
			c = '-'
		}
		dst = append(dst, c)
	}
	return dst
}

// firstWord cuts a folded name at its first hyphen. An iterator would move the name to the heap.
func firstWord(folded []byte) (word, rest []byte) {
	word, rest, _ = bytes.Cut(folded, []byte("-"))
	return word, rest
}

func hasPrefix(folded []byte, prefixes []string) bool {
	for _, prefix := range prefixes {
		if len(folded) >= len(prefix) && string(folded[:len(prefix)]) == prefix {
			return true
		}
	}
	return false
}
