package metric

// SlowReaders counts the clients that an sse destination has cut off.
var SlowReaders = &Desc{Name: "slow_readers_total", Help: "Clients of an event stream that fell too far behind, and were cut off.", Labels: []string{"destination"}}
