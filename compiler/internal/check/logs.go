package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// logs applies the rules of the drivers of Kafka and NATS to a value.
func (c *checker) logs(*spec.Origin) {}
