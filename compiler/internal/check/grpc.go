package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// grpc applies the rules of the grpc drivers to a value.
func (c *checker) grpc(*spec.Origin) {}
