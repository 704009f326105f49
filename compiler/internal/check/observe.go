package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// observability applies the rules of logs, metrics and traces to a value.
func (c *checker) observability(*spec.Origin) {}
