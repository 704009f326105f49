package mqtt

import "testing"

func TestFullInboxRefusesOnlyQoS0(t *testing.T) {
	for size, want := range map[int]int{1: 65536, 1 << 20: 64} {
		b, p, held := newInbox(), &Packet{Payload: make([]byte, size)}, 0
		for held <= want && b.put(p) {
			held++
		}
		if held != want {
			t.Errorf("it held %d messages of %d bytes, want %d", held, size, want)
		}
		b.removeFirst()
		if !b.put(p) || !b.put(&Packet{QoS: 1}) {
			t.Error("want room for one that replaces another, and for any of QoS 1")
		}
	}
}
