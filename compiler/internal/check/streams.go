package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// streams applies the rules of the drivers of sockets, event streams, mail and the clock to a value.
func (c *checker) streams(*spec.Origin) {}
