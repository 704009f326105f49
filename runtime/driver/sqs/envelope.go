package sqs

import (
	"cmp"
	"encoding/base64"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A received message is one of SQS, while its envelope is taken off.
type received struct {
	id, subject, body, group string
	header                   message.Header
	attributes               []value.Member
	sent                     message.Sent
	// confirmation is the type of a message in which SNS speaks of the subscription itself.
	confirmation string
}

func newReceived(m *types.Message, queueURL string) *received {
	p := &received{id: aws.ToString(m.MessageId), subject: path.Base(queueURL), body: aws.ToString(m.Body), group: m.Attributes["MessageGroupId"]}
	for name, a := range m.MessageAttributes {
		p.header = append(p.header, amazon.Field(name, aws.ToString(a.DataType), aws.ToString(a.StringValue)+string(a.BinaryValue)))
	}
	p.attributes = append(p.attributes, mapping.Text("sqs.message_id", p.id))
	if n, err := strconv.ParseInt(m.Attributes["ApproximateReceiveCount"], 10, 64); err == nil {
		p.attributes = append(p.attributes, mapping.Int("sqs.receive_count", n))
	}
	if n, err := strconv.ParseInt(m.Attributes["SentTimestamp"], 10, 64); err == nil {
		p.sent.Time = time.UnixMilli(n)
		p.attributes = append(p.attributes, mapping.Time("sqs.sent_timestamp", p.sent.Time))
	}
	if p.group != "" {
		p.attributes = append(p.attributes, mapping.Text("sqs.group_id", p.group))
	}
	if cloudname.IsFIFO(queueURL) { // the groups of a standard queue have no order
		p.sent.Key = mapping.KeyBytes(p.group)
	}
	return p
}

func (p *received) message() *message.Message {
	mapping.Sort(p.header)
	body, decoded := []byte(p.body), false
	if strings.EqualFold(p.header.Get(amazon.TransferEncoding), "base64") {
		if data, err := base64.StdEncoding.DecodeString(p.body); err == nil {
			body, decoded = data, true
		}
	}
	m := mapping.Incoming(body, p.subject, p.header, p.group, p.attributes...)
	m.Header, m.Sent = nil, new(p.sent)
	for _, f := range p.header {
		if f.Name == "Content-Type" && mapping.WireType(f) == "" || f.Name == amazon.TransferEncoding && decoded {
			m.Sent.Properties = append(m.Sent.Properties, f) // it describes the body, and is no header
		} else {
			m.Header = append(m.Header, f)
		}
	}
	if !mapping.AdoptKey(m) {
		m.SetID(p.id)
	}
	return m
}

// text returns a copy of a member that is a string, or "". The envelope can then be freed.
func text(object value.Value, key string) string {
	v, _ := object.Get(key)
	return strings.Clone(v.Text())
}

func plain(*received) {}

func notification(p *received) {
	envelope, _ := value.Parse(p.body)
	topic := text(envelope, "TopicArn")
	if topic == "" {
		return
	}
	switch kind := text(envelope, "Type"); kind {
	case "SubscriptionConfirmation", "UnsubscribeConfirmation":
		p.confirmation, p.subject = kind, topic
	case "Notification":
		p.id, p.body, p.header = cmp.Or(text(envelope, "MessageId"), p.id), text(envelope, "Message"), nil
		p.subject = cmp.Or(text(envelope, "Subject"), topic[strings.LastIndexByte(topic, ':')+1:])
		p.attributes = append(p.attributes, mapping.Text("sns.topic_arn", topic), mapping.Text("sns.message_id", p.id))
		p.sent.Properties = mapping.Properties("subject", text(envelope, "Subject"))
		attributes, _ := envelope.Get("MessageAttributes")
		for name, a := range attributes.All() {
			dataType, data := text(a, "Type"), text(a, "Value")
			if decoded, err := base64.StdEncoding.DecodeString(data); err == nil && strings.HasPrefix(dataType, "Binary") {
				data = string(decoded)
			}
			p.header = append(p.header, amazon.Field(strings.Clone(name), dataType, data))
		}
	}
}

func event(p *received) {
	envelope, _ := value.Parse(p.body)
	member, _ := envelope.Get("detail")
	detail, ok := member.Raw()
	id, kind := text(envelope, "id"), text(envelope, "detail-type")
	if !ok || id == "" || kind == "" {
		return
	}
	p.id, p.subject, p.body = id, kind, detail
	if at, err := time.Parse(time.RFC3339, text(envelope, "time")); err == nil {
		p.sent.Time = at
	}
	for _, key := range []string{"source", "id", "time", "account", "region"} {
		p.attributes = append(p.attributes, mapping.Text("eventbridge."+key, text(envelope, key)))
	}
	var resources []value.Value
	listed, _ := envelope.Get("resources")
	for r := range listed.Items() {
		resources = append(resources, value.String(strings.Clone(r.Text())))
	}
	p.attributes = append(p.attributes, value.Member{Key: "eventbridge.resources", Value: value.Array(resources)})
}
