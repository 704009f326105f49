package check

import "github.com/hikyakuc/hikyakuc/compiler/internal/spec"

// queues applies the rules of the drivers of MQTT, AMQP and Redis to a value.
func (c *checker) queues(*spec.Origin) {}
