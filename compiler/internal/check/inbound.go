package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// inbound applies the rules of listeners and their auth to a value.
func (c *checker) inbound(*spec.Origin) {}
