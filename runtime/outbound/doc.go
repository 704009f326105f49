// Package outbound holds what a spec can add to an HTTP client: its own TLS,
// compression, OAuth2, signatures, and a guard on where a request may go.
package outbound
