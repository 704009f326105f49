package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// google applies the rules of the drivers of Google Cloud to a value.
func (c *checker) google(*spec.Origin) {}
