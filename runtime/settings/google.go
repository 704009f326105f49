package settings

// GCP says where a service of Google Cloud is and who calls it.
type GCP struct {
	// The project of a topic or subscription that is not given as a full path.
	Project string `key:"project"`
	// The path of a service account's key. Default: Application Default Credentials.
	CredentialsFile string `key:"credentials_file"`
	// The text of such a key, in place of credentials_file.
	CredentialsJSON string `key:"credentials_json" is:"credential"`
	// An address to call in place of Google's: HOST:PORT for pubsub, or a URL for gcs. One outside googleapis.com is
	// treated as an emulator.
	Endpoint string `key:"endpoint" is:"host"`
}

// PubSubInput is a source that reads a subscription.
type PubSubInput struct {
	// The subscription's id, or projects/PROJECT/subscriptions/ID.
	Subscription string `key:"subscription,required"`
	// How many messages may be unacknowledged. The source reads at most ten times this many messages a second.
	Prefetch int `key:"prefetch" default:"1000"`
	// The project and credentials.
	GCP GCP `key:"gcp"`
	// How to try again when the subscription cannot be read.
	Reconnect Reconnect `key:"reconnect"`
}

// PubSubOutput is a destination that publishes to a topic.
type PubSubOutput struct {
	// The topic's id, or projects/PROJECT/topics/ID.
	Topic Template `key:"topic,required"`
	// The ordering key. Default: the key that the message came with from a broker.
	Key Template `key:"key"`
	// The project and credentials.
	GCP GCP `key:"gcp"`
	Payload
}

// GCSInput is a source that polls a bucket of Cloud Storage.
type GCSInput struct {
	BucketInput
	// The credentials.
	GCP GCP `key:"gcp"`
}

// GCSOutput is a destination that creates objects in Cloud Storage.
type GCSOutput struct {
	BucketOutput
	// The credentials.
	GCP GCP `key:"gcp"`
}

func (PubSubInput) driver()  {}
func (PubSubOutput) driver() {}
func (GCSInput) driver()     {}
func (GCSOutput) driver()    {}
