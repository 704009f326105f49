package message

// A Condition is a compiled CEL expression.
type Condition func(m *Message) (bool, error)

// A Switch belongs to a list of conditions. If ok is set, all are false for m but
// perhaps those at the indexes, which ascend and which the caller must not change.
type Switch func(m *Message) (indexes []int, ok bool)

// MaxRecalled is the number of tests whose answers a message can remember.
const MaxRecalled = 32

// Recall returns test(m), and remembers the answer under the number n. It is for
// the filters of routes, which all see a message as it was received.
func (m *Message) Recall(n uint, test Condition) (holds bool, err error) {
	if m.asked>>n&1 != 0 {
		return m.held>>n&1 != 0, nil
	}
	if holds, err = test(m); err == nil {
		m.asked |= 1 << n
		if holds {
			m.held |= 1 << n
		}
	}
	return holds, err
}
