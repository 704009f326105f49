package sqs

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

type entry = amazon.Entry[types.SendMessageBatchRequestEntry]

// Destination returns one that sends to a queue.
func Destination(keys settings.SQSOutput) driver.Destination {
	d := &destination{keys: keys}
	d.Prepare, d.Call = d.prepare, d.call
	return d
}

type destination struct {
	amazon.Sender[types.SendMessageBatchRequestEntry]
	keys    settings.SQSOutput
	carrier *mapping.Carrier
	*queue
}

func (d *destination) Open(h *driver.Host) (err error) {
	if d.keys.Delay > cloudname.SQSMaxDelay {
		return errors.New("delay must be at most 15m")
	}
	d.carrier = mapping.NewCarrier(h, &d.keys.Payload, amazon.Protocol)
	d.queue, err = openQueue(h, "sqs", d.keys.AWS, d.keys.QueueURL)
	return err
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Check(ctx context.Context, _ string) error {
	_, err := d.visibility(ctx)
	return err
}

func (d *destination) Close() error {
	d.config.CloseIdle()
	return nil
}

func (d *destination) prepare(m *message.Message) (*entry, error) {
	l, err := amazon.NewLetter(d.carrier, m, d.keys.QueueURL, d.keys.GroupID)
	if err != nil {
		return nil, err
	}
	request := types.SendMessageBatchRequestEntry{
		MessageBody: &l.Body, MessageGroupId: l.Group, MessageDeduplicationId: l.Deduplication,
		MessageAttributes: make(map[string]types.MessageAttributeValue, len(l.Attributes)),
	}
	if l.Group == nil {
		request.DelaySeconds = amazon.Seconds(d.keys.Delay)
	}
	for _, a := range l.Attributes {
		request.MessageAttributes[a.Name] = types.MessageAttributeValue{DataType: &a.Type, StringValue: a.Text, BinaryValue: a.Binary}
	}
	return &entry{Request: request, Size: l.Size, Group: aws.ToString(l.Group)}, nil
}

func (d *destination) call(ctx context.Context, entries []*entry) error {
	input := &awssqs.SendMessageBatchInput{QueueUrl: d.url}
	for i, e := range entries {
		e.Request.Id = amazon.EntryID(i)
		input.Entries = append(input.Entries, e.Request)
	}
	out, err := d.client.SendMessageBatch(ctx, input)
	if err != nil {
		return d.service.Error(err)
	}
	for _, r := range out.Successful {
		amazon.Answer(entries, r.Id, amazon.Reply("Sqs-Message-Id", aws.ToString(r.MessageId), "Sqs-Sequence-Number", aws.ToString(r.SequenceNumber)), nil)
	}
	for _, r := range out.Failed {
		amazon.Answer(entries, r.Id, nil, d.service.EntryError(r.Code, r.Message, r.SenderFault))
	}
	return nil
}
