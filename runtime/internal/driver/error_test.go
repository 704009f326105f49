package driver

import "testing"

func TestNotModifiedIsNoOutage(t *testing.T) {
	if e := StatusError(304); e.Class != Permanent || e.Refusal {
		t.Errorf("304 has the class %v, and Refusal is %v", e.Class, e.Refusal)
	}
}
