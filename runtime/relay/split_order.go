package relay

import "github.com/hikyakuc/hikyakuc/runtime/internal/send"

// A caller that is told to repeat its message repeats every part. So once a part with an
// ordering key has gone back to the caller, the later parts for that queue must go back too.

// returnedParts holds, for each queue, how the first part that went back has ended.
type returnedParts map[*queue]send.Hop

func (d *delivery) isCallersOrderedPart() bool {
	return d.patience == keptByCaller && d.key != 0 && d.parent != nil && d.route.hasParts
}

// unsplit returns the message as its sender knows it.
func (f *inflight) unsplit() *inflight {
	for f.runOf != nil {
		f = f.runOf
	}
	return f
}

// noteReturn is for a delivery that is finished, and has yet to pass its key on.
func (d *delivery) noteReturn() {
	if !d.isCallersOrderedPart() || !d.interrupted() || !d.required() {
		return
	}
	f := d.parent.unsplit()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.returned == nil {
		f.returned = returnedParts{}
	}
	f.returned[d.to] = send.Hop{Destination: d.Hop.Destination, Outcome: d.Hop.Outcome, Err: d.Hop.Err}
}

// followsReturn reports whether an earlier part has gone back, and if so gives d the same outcome.
func (d *delivery) followsReturn() bool {
	if !d.isCallersOrderedPart() {
		return false
	}
	f := d.parent.unsplit()
	f.mu.Lock()
	defer f.mu.Unlock()
	hop, returned := f.returned[d.to]
	if returned {
		d.Hop = hop
	}
	return returned
}
