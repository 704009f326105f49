package catalog

import (
	"cmp"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/awsname"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const awsServices = "github.com/aws/aws-sdk-go-v2/service/"

// The drivers of AWS. Topics and buses are read through a queue.
var (
	awsSources = Table{
		{Type: "sqs", Mode: "subscribe", Settings: keys[settings.SQSInput](), Package: "sqs", Constructor: "Source", Library: awsServices + "sqs", Ordered: true, Acks: always, Keyed: mayBeFIFO},
		{Type: "sns", Mode: "subscribe", Settings: keys[settings.SQSInput](), Package: "sqs", Constructor: "Notifications", Library: awsServices + "sqs", Ordered: true, Acks: always, Keyed: mayBeFIFO},
		{Type: "eventbridge", Mode: "subscribe", Settings: keys[settings.SQSInput](), Package: "sqs", Constructor: "Events", Library: awsServices + "sqs", Ordered: true, Acks: always, Keyed: mayBeFIFO},
		{Type: "s3", Mode: "poll", Settings: keys[settings.S3Input](), Package: "s3", Constructor: "Source", Library: awsServices + "s3", Host: awsHost, Ordered: true, Acks: always},
	}
	awsDestinations = Table{
		{Type: "sqs", Settings: keys[settings.SQSOutput](), Package: "sqs", Constructor: "Destination", Library: awsServices + "sqs"},
		{Type: "sns", Settings: keys[settings.SNSOutput](), Package: "sns", Constructor: "Destination", Library: awsServices + "sns", Host: awsHost},
		{Type: "eventbridge", Settings: keys[settings.EventBridgeOutput](), Package: "eventbridge", Constructor: "Destination", Library: awsServices + "eventbridge", Host: awsHost},
		{Type: "s3", Settings: keys[settings.S3Output](), Package: "s3", Constructor: "Destination", Library: awsServices + "s3", Host: awsHost},
	}
)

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
	return service + "." + cmp.Or(account.Region, awsname.Region(resource), "*") + ".amazonaws.com"
}

// mayBeFIFO is true too of a queue whose URL comes from the environment.
func mayBeFIFO(keys settings.Driver) bool {
	url := keys.(*settings.SQSInput).QueueURL
	return awsname.IsFIFO(url) || url == "" || strings.Contains(url, "{{")
}
