package host

// A Broadcast wakes all that wait. Its user's lock guards it.
type Broadcast struct{ next chan struct{} }

// Next returns a channel that the next Wake closes.
func (b *Broadcast) Next() <-chan struct{} {
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.next
}

// Wake costs nothing if nobody waits.
func (b *Broadcast) Wake() {
	if b.next != nil {
		close(b.next)
		b.next = nil
	}
}

// A Bell wakes one goroutine, and keeps a ring that came while that was busy.
type Bell chan struct{}

// NewBell returns a bell that has not been rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring does not block.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
