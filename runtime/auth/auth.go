// Package auth holds the ways in which a listener knows its callers: by address,
// by a fixed token or key, and by certificate. Signatures and JWTs are in the
// packages below it.
//
// A caller must pass every [Option] that its listener is given, in that order.
package auth

import "github.com/hikyakuc/hikyakuc/runtime/internal/gate"

// An Option secures a listener. It is evaluated at start and on each reload.
type Option = gate.Option
