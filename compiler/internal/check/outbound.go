package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// outbound applies the rules of HTTP clients to a value.
func (c *checker) outbound(*spec.Origin) {}
