package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// azure applies the rules of the drivers of Azure to a value.
func (c *checker) azure(*spec.Origin) {}
