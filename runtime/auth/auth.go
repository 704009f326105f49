// Package auth holds the ways in which a listener knows its callers: by address,
// by a fixed token or key, by certificate and by signature. JWTs are in the package
// below it. A listener asks its [Guard], whatever its protocol and its library.
//
// A caller must pass every [Option] that its listener is given, in that order.
package auth
