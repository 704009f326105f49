package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// proxy applies the rules of the drivers of the LLM proxy to a value.
func (c *checker) proxy(*spec.Origin) {}
