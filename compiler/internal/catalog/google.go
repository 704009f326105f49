package catalog

// The drivers of Google Cloud.
var (
	googleSources      = Table{}
	googleDestinations = Table{}
)
