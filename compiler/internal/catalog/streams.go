package catalog

// The drivers of sockets, event streams, mail and the clock.
var (
	streamSources      = Table{}
	streamDestinations = Table{}
)
