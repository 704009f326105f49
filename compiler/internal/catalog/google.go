package catalog

import "github.com/hikyakuc/hikyakuc/runtime/settings"

const (
	pubsubLibrary  = "cloud.google.com/go/pubsub/v2"
	storageLibrary = "cloud.google.com/go/storage"
)

// The drivers of Google Cloud.
var (
	googleSources = Table{
		{Type: "pubsub", Mode: "subscribe", Settings: keys[settings.PubSubInput](), Package: "pubsub", Constructor: "Source", Library: pubsubLibrary, Host: googleHost, Ordered: true, Acks: always, Keyed: always},
		{Type: "gcs", Mode: "poll", Settings: keys[settings.GCSInput](), Package: "gcs", Constructor: "Source", Library: storageLibrary, Host: googleHost, Ordered: true, Acks: always},
	}
	googleDestinations = Table{
		{Type: "pubsub", Settings: keys[settings.PubSubOutput](), Package: "pubsub", Constructor: "Destination", Library: pubsubLibrary, Host: googleHost},
		{Type: "gcs", Settings: keys[settings.GCSOutput](), Package: "gcs", Constructor: "Destination", Library: storageLibrary, Host: googleHost},
	}
)

func googleHost(keys settings.Driver) string {
	var endpoint, service string
	switch k := keys.(type) {
	case *settings.PubSubInput:
		endpoint, service = k.GCP.Endpoint, "pubsub"
	case *settings.PubSubOutput:
		endpoint, service = k.GCP.Endpoint, "pubsub"
	case *settings.GCSInput:
		endpoint, service = k.GCP.Endpoint, "storage"
	case *settings.GCSOutput:
		endpoint, service = k.GCP.Endpoint, "storage"
	}
	if endpoint != "" {
		return ""
	}
	return service + ".googleapis.com"
}
