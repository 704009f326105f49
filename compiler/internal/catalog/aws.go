package catalog

import (
	"cmp"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	awsServices  = "github.com/aws/aws-sdk-go-v2/service/"
	sqsRetention = "the queue's retention, 4 days by default"
)

// The drivers of AWS. Topics and buses are read through a queue.
var (
	awsSources = Table{
		{
			Type: "sqs", Mode: "subscribe", Settings: keys[settings.SQSInput](),
			Package: "sqs", Constructor: "Source", Library: awsServices + "sqs",
			Check:   checks((*Checker).sqsInput),
			Ordered: true, Acks: always, Keyed: typed(mayBeFIFO), Retention: sqsRetention,
		},
		{
			Type: "sns", Mode: "subscribe", Settings: keys[settings.SQSInput](),
			Package: "sqs", Constructor: "Notifications", Library: awsServices + "sqs",
			Check:   checks((*Checker).sqsInput),
			Ordered: true, Acks: always, Keyed: typed(mayBeFIFO), Retention: sqsRetention,
		},
		{
			Type: "eventbridge", Mode: "subscribe", Settings: keys[settings.SQSInput](),
			Package: "sqs", Constructor: "Events", Library: awsServices + "sqs",
			Check:   checks((*Checker).sqsInput),
			Ordered: true, Acks: always, Keyed: typed(mayBeFIFO), Retention: sqsRetention,
		},
		{
			Type: "s3", Mode: "poll", Settings: keys[settings.S3Input](),
			Package: "s3", Constructor: "Source", Library: awsServices + "s3",
			Check: checks((*Checker).s3Input), Arguments: typed(s3InputArguments),
			Host: awsHost, Ordered: true, Acks: always,
		},
	}
	awsDestinations = Table{
		{
			Type: "sqs", Settings: keys[settings.SQSOutput](),
			Package: "sqs", Constructor: "Destination", Library: awsServices + "sqs",
			Check: checks((*Checker).sqsOutput),
		},
		{
			Type: "sns", Settings: keys[settings.SNSOutput](),
			Package: "sns", Constructor: "Destination", Library: awsServices + "sns",
			Check: checks((*Checker).snsOutput),
			Host:  awsHost,
		},
		{
			Type: "eventbridge", Settings: keys[settings.EventBridgeOutput](),
			Package: "eventbridge", Constructor: "Destination", Library: awsServices + "eventbridge",
			Check: checks((*Checker).eventBridgeOutput),
			Host:  awsHost,
		},
		{
			Type: "s3", Settings: keys[settings.S3Output](),
			Package: "s3", Constructor: "Destination", Library: awsServices + "s3",
			Check: checks((*Checker).s3Output), Arguments: bucketOutputArguments,
			Host: awsHost, OncePerBatch: onlyHeaders,
		},
	}
)

func s3InputArguments(k *settings.S3Input) []Argument { return bucketInputArguments(&k.BucketInput) }

// awsHost has * for a region that is not known before the start.
func awsHost(keys settings.Driver) string {
	var (
		account           settings.AWS
		service, resource string
	)
	switch k := keys.(type) {
	case *settings.SNSOutput:
		account, service, resource = k.AWS, "sns", k.Topic.Text
	case *settings.EventBridgeOutput:
		account, service, resource = k.AWS, "events", k.EventBus
	case *settings.S3Input:
		account, service = k.AWS, k.Bucket+".s3"
	case *settings.S3Output:
		account, service = k.AWS, k.Bucket+".s3"
	}
	if account.Endpoint != "" {
		return ""
	}
	return service + "." + cmp.Or(account.Region, cloudname.AWSRegion(resource), "*") + ".amazonaws.com"
}

// mayBeFIFO is true too of a queue whose URL comes from the environment.
func mayBeFIFO(k *settings.SQSInput) bool {
	url := k.QueueURL
	return cloudname.IsFIFO(url) || url == "" || strings.Contains(url, "{{")
}

func (c *Checker) sqsInput(k *settings.SQSInput) {
	c.awsAccount(&k.AWS)
	c.noLongerThan(&k.WaitTime, cloudname.SQSMaxWait, "20s")
	c.noLongerThan(&k.VisibilityTimeout, cloudname.SQSMaxVisibility, "12h")
}

func (c *Checker) s3Input(k *settings.S3Input) {
	c.awsAccount(&k.AWS)
	c.bucketInput(c.sourceOf(k), &k.BucketInput)
}

func (c *Checker) sqsOutput(k *settings.SQSOutput) {
	c.awsAccount(&k.AWS)
	c.nativeBatch(k)
	c.noLongerThan(&k.Delay, cloudname.SQSMaxDelay, "15m")
	if cloudname.IsFIFO(k.QueueURL) {
		c.Ignored("on a FIFO queue, which has only a delay of its own", &k.Delay)
	} else if c.Known(&k.QueueURL) {
		c.Ignored("on a queue whose name does not end in .fifo", &k.GroupID)
	}
}

func (c *Checker) snsOutput(k *settings.SNSOutput) {
	c.awsAccount(&k.AWS)
	c.nativeBatch(k)
	c.snsTopic(k)
}

func (c *Checker) eventBridgeOutput(k *settings.EventBridgeOutput) {
	c.awsAccount(&k.AWS)
	c.nativeBatch(k)
	if strings.HasPrefix(k.EventSource, "aws.") {
		c.Errorf(&k.EventSource, `event_source must not start with "aws.", which is kept for the services of AWS`)
	}
}

func (c *Checker) s3Output(k *settings.S3Output) {
	c.awsAccount(&k.AWS)
	c.bucketOutput(k, &k.BucketOutput)
}

func (c *Checker) awsAccount(a *settings.AWS) {
	if c.Has(&a.AccessKeyID) != c.Has(&a.SecretAccessKey) && !c.Of(a).Misspelt {
		c.Errorf(a, "aws needs access_key_id and secret_access_key together")
	} else if !c.Has(&a.AccessKeyID) {
		c.Refuse("needs access_key_id", &a.SessionToken)
	}
}

func (c *Checker) snsTopic(keys *settings.SNSOutput) {
	topic := keys.Topic.Text
	if !c.Known(&keys.Topic) || !tmpl.Literal(topic) {
		return
	}
	if !strings.HasPrefix(topic, "arn:") {
		c.Errorf(&keys.Topic, "topic must be an ARN, as in arn:aws:sns:REGION:ACCOUNT:NAME")
	} else if !cloudname.IsFIFO(topic) {
		c.Ignored("on a topic whose name does not end in .fifo", &keys.GroupID)
	}
}

func (c *Checker) noLongerThan(field *time.Duration, limit time.Duration, shown string) {
	if *field > limit {
		c.Errorf(field, "%s must be at most %s", c.Of(field).Key.Name, shown)
	}
}
