// Package hikyakuc holds the source that relays are built from. Because the
// compiler carries it, the compiler works outside its checkout and always builds
// the runtime that it was tested with.
package hikyakuc

import "embed"

// Source is this module without its compiler.
//
//go:embed go.mod go.sum internal runtime stores
var Source embed.FS
