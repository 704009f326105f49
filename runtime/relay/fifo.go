package relay

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"
)

// A fifo is a list of deliveries. A delivery is in at most one.
type fifo struct {
	head, tail *delivery
	length     int
}

func (f *fifo) push(d *delivery) {
	if f.tail == nil {
		f.head = d
	} else {
		f.tail.next = d
	}
	f.tail = d
	f.length++
}

func (f *fifo) pushFront(d *delivery) {
	d.next, f.head = f.head, d
	if f.tail == nil {
		f.tail = d
	}
	f.length++
}

// pop returns nil if f is empty.
func (f *fifo) pop() *delivery {
	d := f.head
	if d == nil {
		return nil
	}
	f.head, d.next = d.next, nil
	if f.head == nil {
		f.tail = nil
	}
	f.length--
	return d
}

func (f *fifo) all() iter.Seq[*delivery] {
	return func(yield func(*delivery) bool) {
		for d := f.head; d != nil && yield(d); {
			d = d.next
		}
	}
}

// removeIf takes each delivery out before it asks, so that remove may put it in another list.
func (f *fifo) removeIf(remove func(*delivery) bool) {
	for range f.length {
		if d := f.pop(); !remove(d) {
			f.push(d)
		}
	}
}

// A schedule is a [heap.Interface] of deliveries by due time, and then in the order that they came.
type schedule []*delivery

func (s schedule) Len() int      { return len(s) }
func (s schedule) Swap(i, j int) { s[i], s[j] = s[j], s[i] }
func (s *schedule) Push(d any)   { *s = append(*s, d.(*delivery)) }

func (s schedule) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(s[i].due, s[j].due), cmp.Compare(s[i].arrival, s[j].arrival)) < 0
}

func (s *schedule) Pop() any {
	last := len(*s) - 1
	d := (*s)[last]
	(*s)[last], *s = nil, (*s)[:last]
	return d
}

func (s *schedule) removeIf(remove func(*delivery) bool) {
	*s = slices.DeleteFunc(*s, remove)
	heap.Init(s)
}
