// Package sqs connects a relay to SQS queues, and through them to the topics of
// SNS and the rules of EventBridge.
//
// A source keeps a message hidden for as long as the relay has it, and deletes
// it once it is final. A crash may repeat messages but does not lose them.
package sqs

import (
	"context"
	"strconv"
	"time"

	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

type queue struct {
	service amazon.Service
	config  *amazon.Config
	client  *awssqs.Client
	url     *string
}

func openQueue(h *driver.Host, service amazon.Service, keys settings.AWS, url string) (*queue, error) {
	config, err := amazon.Load(h, keys, url)
	if err != nil {
		return nil, err
	}
	return &queue{service, config, awssqs.NewFromConfig(config.Config), &url}, nil
}

// visibility returns the queue's own visibility timeout.
func (q *queue) visibility(ctx context.Context) (time.Duration, error) {
	const name = types.QueueAttributeNameVisibilityTimeout
	out, err := q.client.GetQueueAttributes(ctx, &awssqs.GetQueueAttributesInput{QueueUrl: q.url, AttributeNames: []types.QueueAttributeName{name}})
	if err != nil {
		return 0, q.service.Error(err)
	}
	seconds, _ := strconv.Atoi(out.Attributes[string(name)])
	return time.Duration(seconds) * time.Second, nil
}
