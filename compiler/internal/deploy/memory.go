package deploy

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// What a relay may need beside its messages and its stores.
const (
	baseMemory    = 128 << 20 // its code, connections and the collector's slack
	runMemory     = 256 << 20 // the bound that expressions and validate share
	messageMemory = 2 << 10   // for each message in memory, beside its body
	// However large it is, a disk buffer keeps this much in memory for each destination, and at least minDiskMemory.
	diskMemory    = 8<<20 + 4096*messageMemory
	minDiskMemory = 64 << 20
	journalMemory = 64 << 20 // the entries that wait for a journal that is down
)

// limitMemory derives a limit from the relay's own bounds. Each counts twice, for what the collector has yet to free.
func (d *deployment) limitMemory(p *plan.Plan) {
	buffer := &p.Spec.Buffer
	held := int64(buffer.MaxBytes) + int64(buffer.Size)*messageMemory
	if buffer.Type == "disk" {
		held = max(minDiskMemory, diskMemory*int64(len(p.Spec.Destinations)))
	}
	if p.Spec.Journal != nil {
		held += journalMemory
	}
	stores := p.Spec.Stores
	if len(stores) == 0 && p.UsesStore {
		stores = []settings.Store{{Driver: new(settings.MemoryStore{}.WithDefaults())}}
	}
	for _, s := range stores {
		if memory, ok := s.Driver.(*settings.MemoryStore); ok {
			held += 2 * int64(memory.MaxBytes) // for values, and again for history
		}
	}
	total := baseMemory + 2*held
	if len(p.Expressions) > 0 || slices.ContainsFunc(p.Spec.Origins, func(o *spec.Origin) bool { return o.Key.Name == "validate" }) {
		total += runMemory
	}
	const step = 32 << 20
	d.Mebibytes = (total + step - 1) / step * step >> 20
	for _, bound := range []any{&buffer.MaxBytes, &buffer.Size} {
		if o := p.Spec.Of(bound); o != nil && o.Uses != nil && buffer.Type != "disk" {
			d.note("buffer.%s comes from the environment, and the memory limit is for its default", o.Key.Name)
		}
	}
}
