package deploy

// DefaultImage returns the image that the files of a relay run unless told another.
func DefaultImage(relay string) string { return dnsName(relay) + ":latest" }
