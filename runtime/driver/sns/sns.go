// Package sns publishes to topics of SNS. They are read through a queue, by package sqs.
package sns

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssns "github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const service amazon.Service = "sns"

const maxSubject = 100

type entry = amazon.Entry[types.PublishBatchRequestEntry]

// Destination returns one that publishes to a topic.
func Destination(keys settings.SNSOutput) driver.Destination {
	d := &destination{keys: keys}
	d.Prepare, d.Call = d.prepare, d.call
	return d
}

type destination struct {
	amazon.Sender[types.PublishBatchRequestEntry]
	keys    settings.SNSOutput
	carrier *mapping.Carrier
	config  *amazon.Config
	client  *awssns.Client
}

func (d *destination) Open(h *driver.Host) (err error) {
	d.carrier = mapping.NewCarrier(h, &d.keys.Payload, amazon.Protocol)
	if d.config, err = amazon.Load(h, d.keys.AWS, d.keys.Topic.Text); err == nil {
		d.client = awssns.NewFromConfig(d.config.Config)
	}
	return err
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Check(ctx context.Context, _ string) error {
	if d.keys.Topic.Func != nil {
		return nil
	}
	_, err := d.client.GetTopicAttributes(ctx, &awssns.GetTopicAttributesInput{TopicArn: &d.keys.Topic.Text})
	return service.Error(err)
}

func (d *destination) Close() error {
	d.config.CloseIdle()
	return nil
}

func (d *destination) prepare(m *message.Message) (*entry, error) {
	topic, err := mapping.Name("topic", d.keys.Topic, m)
	if err != nil {
		return nil, err
	}
	subject, err := d.keys.Subject.Render(m)
	if err != nil {
		return nil, driver.TemplateError("subject", err)
	}
	if !d.keys.Subject.IsSet() {
		subject = d.carrier.Properties(m).Get("subject")
	}
	l, err := amazon.NewLetter(d.carrier, m, topic, d.keys.GroupID)
	if err != nil {
		return nil, err
	}
	request := types.PublishBatchRequestEntry{
		Message: &l.Body, MessageGroupId: l.Group, MessageDeduplicationId: l.Deduplication,
		MessageAttributes: make(map[string]types.MessageAttributeValue, len(l.Attributes)),
	}
	if subject = amazon.Cut(strings.TrimSpace(strings.Map(spaceForControl, subject)), maxSubject); subject != "" {
		request.Subject = &subject
	}
	for _, a := range l.Attributes {
		request.MessageAttributes[a.Name] = types.MessageAttributeValue{DataType: &a.Type, StringValue: a.Text, BinaryValue: a.Binary}
	}
	return &entry{Request: request, Size: l.Size + len(subject), Target: topic, Group: aws.ToString(l.Group)}, nil
}

func spaceForControl(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

func (d *destination) call(ctx context.Context, entries []*entry) error {
	input := &awssns.PublishBatchInput{TopicArn: &entries[0].Target}
	for i, e := range entries {
		e.Request.Id = amazon.EntryID(i)
		input.PublishBatchRequestEntries = append(input.PublishBatchRequestEntries, e.Request)
	}
	out, err := d.client.PublishBatch(ctx, input, func(o *awssns.Options) {
		o.Region = cmp.Or(d.keys.AWS.Region, cloudname.AWSRegion(*input.TopicArn), o.Region)
	})
	if err != nil && d.keys.Topic.Func != nil {
		return amazon.Chosen(service.Error(err))
	}
	if err != nil {
		return service.Error(err)
	}
	for _, r := range out.Successful {
		amazon.Answer(entries, r.Id, amazon.Reply("Sns-Message-Id", aws.ToString(r.MessageId), "Sns-Sequence-Number", aws.ToString(r.SequenceNumber)), nil)
	}
	for _, r := range out.Failed {
		amazon.Answer(entries, r.Id, nil, service.EntryError(r.Code, r.Message, r.SenderFault))
	}
	return nil
}
