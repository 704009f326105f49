package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// aws applies the rules of the drivers of AWS to a value.
func (c *checker) aws(*spec.Origin) {}
