// Package hop knows the headers that stop at a relay.
package hop

// Only reports whether a header, named in canonical form, describes one
// connection or proves who was on it.
func Only(name string) bool {
	switch name {
	case "Connection", "Proxy-Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect",
		"Host", "Content-Length", "Accept-Encoding", "Proxy-Authenticate", "Proxy-Authorization", "Authorization", "Cookie":
		return true
	}
	return false
}
