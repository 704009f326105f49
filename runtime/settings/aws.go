package settings

import "time"

// AWS says where a service is and who calls it.
type AWS struct {
	// The AWS region. Default: the one in the queue's URL or the ARN, then AWS_REGION, then the profile's.
	Region string `key:"region"`
	// A URL to call in place of every AWS service, STS included, such as that of an emulator. S3 buckets are then
	// named in the path.
	Endpoint string `key:"endpoint" is:"url http https"`
	// The id of an access key. Set it with secret_access_key. Default: the credentials that the AWS SDK finds by
	// itself.
	AccessKeyID string `key:"access_key_id" is:"credential"`
	// The secret of access_key_id.
	SecretAccessKey string `key:"secret_access_key" is:"credential"`
	// The session token, if that access key is a temporary one.
	SessionToken string `key:"session_token"`
	// A profile of the shared config files.
	Profile string `key:"profile"`
	// A role to assume with those credentials.
	RoleARN string `key:"role_arn"`
}

// SQSInput is a source that reads a queue: for sns and eventbridge, one that the topic or rule feeds.
type SQSInput struct {
	// The queue.
	QueueURL string `key:"queue_url,required" is:"url http https"`
	// How long a receive waits for a message, at most 20s.
	WaitTime time.Duration `key:"wait_time" default:"20s"`
	// The most messages to ask for in one receive.
	Prefetch int `key:"prefetch" max:"10" default:"10"`
	// How long a message stays hidden if the relay dies, at most 12h. Default: the queue's.
	VisibilityTimeout time.Duration `key:"visibility_timeout"`
	// The region and credentials.
	AWS AWS `key:"aws"`
	// How to try again when a receive fails.
	Reconnect Reconnect `key:"reconnect"`
}

// SQSOutput is a destination that sends to a queue.
type SQSOutput struct {
	// The queue.
	QueueURL string `key:"queue_url,required" is:"url http https"`
	// The message group, for a FIFO queue. Default: the key that the message came with from a broker, else the name of its source.
	GroupID Template `key:"group_id"`
	// How long a standard queue hides each message at first, at most 15m.
	Delay time.Duration `key:"delay"`
	// The region and credentials.
	AWS AWS `key:"aws"`
	Payload
}

// SNSOutput is a destination that publishes to a topic.
type SNSOutput struct {
	// The topic's ARN.
	Topic Template `key:"topic,required"`
	// The subject, which is cut at 100 characters. Default: the one that the message came with from an sns source.
	Subject Template `key:"subject"`
	// The message group, for a FIFO topic. Default: the key that the message came with from a broker, else the name of its source.
	GroupID Template `key:"group_id"`
	// The region and credentials.
	AWS AWS `key:"aws"`
	Payload
}

// EventBridgeOutput is a destination that puts events on a bus.
type EventBridgeOutput struct {
	// The bus's name or ARN.
	EventBus string `key:"event_bus" default:"default"`
	// The source of each event. Default: hikyaku.RELAY.
	EventSource string `key:"event_source"`
	// The detail-type, which is cut at 128 characters. Default: the message's subject, else hikyaku.message.
	DetailType Template `key:"detail_type"`
	// The region and credentials.
	AWS AWS `key:"aws"`
	// What to send in place of the message's body.
	Body Template `key:"body" is:"body"`
}

// S3Input is a source that polls a bucket of S3.
type S3Input struct {
	BucketInput
	// How each request is retried, before it is left to the next poll.
	Retry Retry `key:"retry" default:"attempts=3 backoff=1s"`
	// The region and credentials.
	AWS AWS `key:"aws"`
}

// S3Output is a destination that writes objects to S3.
type S3Output struct {
	BucketOutput
	// The region and credentials.
	AWS AWS `key:"aws"`
}

func (SQSInput) driver()          {}
func (SQSOutput) driver()         {}
func (SNSOutput) driver()         {}
func (EventBridgeOutput) driver() {}
func (S3Input) driver()           {}
func (S3Output) driver()          {}
