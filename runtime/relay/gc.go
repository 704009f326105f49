package relay

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC replaces Go's rule of letting the heap double, unless GOGC or
// GOMEMLIMIT is set. A relay's heap is either tiny, where collecting every 4 MB
// wastes time, or full of buffered bodies, which are cheap to collect and
// expensive to double. Many small messages are mostly pointers, which are slow
// to collect, so room grows with those.
//
// A burst can fill the buffer before the next retuning gets to run, so a soft
// limit a little above the buffer's stands behind it. That limit rises with
// what is in use, and most with pointers and stacks, or the collector would never rest. What a memory store holds
// is many small objects, so it gets as much room again.
func tuneGC(bufferBytes int64, storedBytes func() int64) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const headroom = 8 << 20
	floor := bufferBytes + 3*headroom
	debug.SetMemoryLimit(floor)
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/gc/scan/heap:bytes"}, {Name: "/gc/scan/stack:bytes"},
	}
	var retune func(struct{})
	retune = func(struct{}) {
		metrics.Read(samples)
		live, stacks := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
		pointers := min(int64(samples[2].Value.Uint64()), live)
		scanned := live + int64(samples[3].Value.Uint64()) // what Go takes the percentage of
		debug.SetGCPercent(int(min(max(100*max(headroom, 3*pointers)/(scanned+1), 25), 400)))
		stored := storedBytes()
		debug.SetMemoryLimit(max(floor+stored, live+max(live/8, pointers)+3*stacks/2+3*headroom/2) + stored)
		runtime.AddCleanup(new(*byte), retune, struct{}{}) // runs after the next collection
	}
	runtime.AddCleanup(new(*byte), retune, struct{}{})
}
