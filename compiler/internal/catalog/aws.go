package catalog

// The drivers of AWS.
var (
	awsSources      = Table{}
	awsDestinations = Table{}
)
