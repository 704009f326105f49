package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// web applies the rules of WebSockets and event streams to a value.
func (c *checker) web(*spec.Origin) {}
