package relay

import (
	"github.com/hikyakuc/hikyakuc/runtime/internal/delivery"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A refusal is why a source did not let a message be routed.
type refusal struct {
	reason string
	error
}

func (s *source) Bury(m *message.Message, reason string, why error, ack driver.Ack) {
	s.stamp(m)
	s.Reject(reason, false, why)
	legs := []leg{s.relay.strayLeg(nil, delivery.Item{}, delivery.Provenance{Message: m})}
	legs[0].fault = refusal{reason, why}
	s.relay.graph.deadLetters.keep(s.relay.Work, &legs[0])
	s.settle(m.ID(), outcomeOf(legs), ack)
}
