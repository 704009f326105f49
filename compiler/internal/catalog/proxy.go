package catalog

// The drivers of the LLM proxy.
var (
	proxySources      = Table{}
	proxyDestinations = Table{}
)
