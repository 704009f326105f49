package settings

// Azure says where a namespace is and who calls it.
type Azure struct {
	// A connection string with a shared access key, in place of namespace.
	ConnectionString string `key:"connection_string" is:"credential"`
	// The host, as in NAME.servicebus.windows.net, to sign in to with Microsoft Entra ID.
	Namespace string `key:"namespace" is:"host"`
	// The tenant of client_id. Without tenant_id, client_id and client_secret, the relay signs in with the SDK's
	// DefaultAzureCredential.
	TenantID string `key:"tenant_id"`
	// The application to sign in as.
	ClientID string `key:"client_id"`
	// The secret of client_id.
	ClientSecret string `key:"client_secret" is:"credential"`
}

// ServiceBusInput is a source that reads a queue or a subscription.
type ServiceBusInput struct {
	// The namespace and credentials.
	Azure Azure `key:"azure,required"`
	// The queue.
	Queue string `key:"queue"`
	// The topic to read in place of a queue. Set it with subscription.
	Topic string `key:"topic"`
	// The subscription of topic.
	Subscription string `key:"subscription"`
	// How many messages it keeps locked at a time.
	Prefetch int `key:"prefetch" max:"5000" default:"64"`
	// How it connects again.
	Reconnect Reconnect `key:"reconnect"`
}

// ServiceBusOutput is a destination that sends to a queue or a topic.
type ServiceBusOutput struct {
	// The namespace and credentials.
	Azure Azure `key:"azure,required"`
	// The queue.
	Queue string `key:"queue"`
	// The topic, in place of queue.
	Topic string `key:"topic"`
	// The session id. Default: the key that the message came with from a broker.
	GroupID Template `key:"group_id"`
	Payload
}

// EventHubsInput is a source that reads the partitions of an event hub.
type EventHubsInput struct {
	// The namespace and credentials.
	Azure Azure `key:"azure,required"`
	// The event hub. Default: the connection string's EntityPath.
	Topic string `key:"topic"`
	// The consumer group, which must exist.
	Group string `key:"group" default:"$Default"`
	// Where to begin when the group first reads the hub.
	Start string `key:"start" enum:"earliest latest" default:"latest"`
	// The store that keeps checkpoints and divides partitions among replicas. Default: the first.
	StateStore string `key:"state_store,fixed" is:"store"`
	// How it connects again.
	Reconnect Reconnect `key:"reconnect"`
}

// EventHubsOutput is a destination that sends an event for each message.
type EventHubsOutput struct {
	// The namespace and credentials.
	Azure Azure `key:"azure,required"`
	// The event hub. Default: the connection string's EntityPath.
	Topic string `key:"topic"`
	// The partition key. If it is empty, the service chooses. Default: the key that the message came with from a broker.
	Key Template `key:"key"`
	Payload
}

func (ServiceBusInput) driver()  {}
func (ServiceBusOutput) driver() {}
func (EventHubsInput) driver()   {}
func (EventHubsOutput) driver()  {}
