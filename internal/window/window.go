// Package window counts events over a sliding stretch of time.
package window

import "time"

const slices = 10

// Counts is a number of events, and how many of them were marked.
type Counts struct{ All, Marked int }

// A Window sums counts over its length, which slides a tenth at a time. It is
// not safe for concurrent use.
type Window struct {
	start  time.Time
	width  time.Duration
	newest int64
	ring   [slices]Counts
	sum    Counts
}

// New returns an empty window.
func New(length time.Duration) Window {
	return Window{start: time.Now(), width: max(length/slices, 1)}
}

// Add counts c at the present time, and returns the sum over the window.
func (w *Window) Add(c Counts) Counts {
	now := int64(time.Since(w.start) / w.width)
	for w.newest = max(w.newest, now-slices); w.newest < now; {
		w.newest++
		old := &w.ring[w.newest%slices]
		w.sum = Counts{w.sum.All - old.All, w.sum.Marked - old.Marked}
		*old = Counts{}
	}
	slice := &w.ring[now%slices]
	*slice = Counts{slice.All + c.All, slice.Marked + c.Marked}
	w.sum = Counts{w.sum.All + c.All, w.sum.Marked + c.Marked}
	return w.sum
}
