package catalog

// The drivers of Azure.
var (
	azureSources      = Table{}
	azureDestinations = Table{}
)
