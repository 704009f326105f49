package catalog

// The drivers of WebSockets and event streams.
var (
	webSources      = Table{}
	webDestinations = Table{}
)
