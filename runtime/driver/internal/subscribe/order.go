package subscribe

import "sync"

// An Order tracks messages that finish in any order and must be acknowledged in
// the order that they came. The zero Order is empty, and it is safe for concurrent use.
type Order[T any] struct {
	mu          sync.Mutex
	first, last *Place[T]
	length      int
}

// A Place is that of one message in an [Order].
type Place[T any] struct {
	position T
	finished bool
	next     *Place[T]
}

// Add appends a message, by whatever stands for it, such as its offset.
func (o *Order[T]) Add(position T) *Place[T] {
	p := new(Place[T])
	o.AddAt(p, position)
	return p
}

// AddAt is Add for a place that is part of something larger.
func (o *Order[T]) AddAt(p *Place[T], position T) {
	p.position = position
	o.mu.Lock()
	defer o.mu.Unlock()
	o.length++
	if o.first == nil {
		o.first = p
	} else {
		o.last.next = p
	}
	o.last = p
}

// Finish marks p, and passes to ack each message that now has no unfinished one
// before it. Those calls are in order, and never concurrent.
func (o *Order[T]) Finish(p *Place[T], ack func(T)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for p.finished = true; o.first != nil && o.first.finished; o.length-- {
		done := o.first
		o.first, done.next = done.next, nil
		ack(done.position)
	}
}

// Len returns how many have not been acknowledged.
func (o *Order[T]) Len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.length
}
