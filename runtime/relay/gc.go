package relay

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC replaces Go's rule of letting the heap double, unless GOGC is set. A
// relay's heap is either tiny, where collecting every 4 MB wastes time, or full
// of buffered bodies, which are cheap to collect and expensive to double.
func tuneGC() {
	if _, set := os.LookupEnv("GOGC"); set {
		return
	}
	const headroom = 12 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var retune func(struct{})
	retune = func(struct{}) {
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*headroom/(live[0].Value.Uint64()+1), 25), 200)))
		runtime.AddCleanup(new(*byte), retune, struct{}{}) // runs after the next collection
	}
	runtime.AddCleanup(new(*byte), retune, struct{}{})
}
