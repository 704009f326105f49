package check

import (
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/awsname"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// aws applies the rules of the drivers of AWS to a value.
func (c *checker) aws(o *spec.Origin) {
	switch v := o.Field.(type) {
	case *settings.AWS:
		if c.Has(&v.AccessKeyID) != c.Has(&v.SecretAccessKey) && !o.Misspelt {
			c.errorf(v, "aws needs access_key_id and secret_access_key together")
		} else if !c.Has(&v.AccessKeyID) {
			c.refuse("needs access_key_id", &v.SessionToken)
		}
	case *settings.Source:
		switch keys := v.Driver.(type) {
		case *settings.SQSInput:
			c.noLongerThan(&keys.WaitTime, awsname.MaxWait, "20s")
			c.noLongerThan(&keys.VisibilityTimeout, awsname.MaxVisibility, "12h")
		case *settings.S3Input:
			c.bucketInput(v, &keys.BucketInput)
		}
	}
	switch keys := endpointOf(o).Driver.(type) {
	case *settings.SQSOutput:
		c.nativeBatch(o)
		c.noLongerThan(&keys.Delay, awsname.MaxDelay, "15m")
		if awsname.IsFIFO(keys.QueueURL) {
			c.ignored("on a FIFO queue, which has only a delay of its own", &keys.Delay)
		} else if c.known(&keys.QueueURL) {
			c.ignored("on a queue whose name does not end in .fifo", &keys.GroupID)
		}
	case *settings.SNSOutput:
		c.nativeBatch(o)
		c.snsTopic(keys)
	case *settings.EventBridgeOutput:
		c.nativeBatch(o)
		if strings.HasPrefix(keys.EventSource, "aws.") {
			c.errorf(&keys.EventSource, `event_source must not start with "aws.", which is kept for the services of AWS`)
		}
	case *settings.S3Output:
		c.bucketOutput(o, &keys.BucketOutput)
	}
}

func (c *checker) snsTopic(keys *settings.SNSOutput) {
	topic := keys.Topic.Text
	if !c.known(&keys.Topic) || !tmpl.Literal(topic) {
		return
	}
	if !strings.HasPrefix(topic, "arn:") {
		c.errorf(&keys.Topic, "topic must be an ARN, as in arn:aws:sns:REGION:ACCOUNT:NAME")
	} else if !awsname.IsFIFO(topic) {
		c.ignored("on a topic whose name does not end in .fifo", &keys.GroupID)
	}
}

func (c *checker) noLongerThan(field *time.Duration, limit time.Duration, shown string) {
	if *field > limit {
		c.errorf(field, "%s must be at most %s", c.Of(field).Key.Name, shown)
	}
}
