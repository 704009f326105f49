package segment

// An Order is the reason why a record has a key.
type Order uint8

// The orders. Their numbers are part of the format.
const (
	Unordered Order = iota
	// ByTemplate is the source's key ordering, which spans destinations.
	ByTemplate
	// ByBrokerKey is a key that came with the message, and is kept at each destination.
	ByBrokerKey
	// ByStream is the order of lines, which only streams keep.
	ByStream
)

// Key returns what stands for an ordering key of a source. It is 64-bit FNV-1a, and never 0.
func (o Order) Key(source, key string) uint64 {
	kind := [...]string{ByBrokerKey: "key\x00", ByStream: "stream\x00"}[o]
	hash := uint64(14695981039346656037)
	for _, text := range [...]string{source, "\x00", kind, key} {
		for i := range len(text) {
			hash = (hash ^ uint64(text[i])) * 1099511628211
		}
	}
	return max(hash, 1)
}
