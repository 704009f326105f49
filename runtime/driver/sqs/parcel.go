package sqs

import (
	"cmp"
	"encoding/base64"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A parcel is a received message, while its envelope is taken off.
type parcel struct {
	id, subject, body, group string
	header                   message.Header
	attributes               []value.Member
	// confirmation is the type of a message in which SNS speaks of the subscription itself.
	confirmation string
}

func newParcel(m *types.Message, queueURL string) *parcel {
	p := &parcel{id: aws.ToString(m.MessageId), subject: path.Base(queueURL), body: aws.ToString(m.Body), group: m.Attributes["MessageGroupId"]}
	for name, a := range m.MessageAttributes {
		p.addHeader(name, aws.ToString(a.DataType), aws.ToString(a.StringValue))
	}
	p.attributes = append(p.attributes, mapping.Text("sqs.message_id", p.id))
	if n, err := strconv.ParseInt(m.Attributes["ApproximateReceiveCount"], 10, 64); err == nil {
		p.attributes = append(p.attributes, mapping.Int("sqs.receive_count", n))
	}
	if n, err := strconv.ParseInt(m.Attributes["SentTimestamp"], 10, 64); err == nil {
		p.attributes = append(p.attributes, mapping.Time("sqs.sent_timestamp", time.UnixMilli(n)))
	}
	if p.group != "" {
		p.attributes = append(p.attributes, mapping.Text("sqs.group_id", p.group))
	}
	return p
}

func (p *parcel) addHeader(name, dataType, text string) {
	if strings.HasPrefix(dataType, "String") || strings.HasPrefix(dataType, "Number") {
		p.header = append(p.header, message.Field{Name: message.CanonicalName(name), Value: text})
	}
}

func (p *parcel) message() *message.Message {
	body := []byte(p.body)
	if strings.EqualFold(p.header.Get("Content-Transfer-Encoding"), "base64") {
		if decoded, err := base64.StdEncoding.DecodeString(p.body); err == nil {
			body = decoded
		}
	}
	slices.SortStableFunc(p.header, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
	m := mapping.Incoming(body, p.subject, p.header, p.group, p.attributes...)
	if m.Header = m.Header.Without("Content-Type").Without("Content-Transfer-Encoding"); !mapping.AdoptKey(m) {
		m.SetID(p.id)
	}
	return m
}

// text returns a copy of a member that is a string, or "". The envelope can then be freed.
func text(object value.Value, key string) string {
	v, _ := object.Get(key)
	return strings.Clone(v.Text())
}

func plain(*parcel) {}

func notification(p *parcel) {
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
		attributes, _ := envelope.Get("MessageAttributes")
		for name, a := range attributes.All() {
			p.addHeader(name, text(a, "Type"), text(a, "Value"))
		}
	}
}

func event(p *parcel) {
	envelope, _ := value.Parse(p.body)
	member, _ := envelope.Get("detail")
	detail, ok := member.Raw()
	id, kind := text(envelope, "id"), text(envelope, "detail-type")
	if !ok || id == "" || kind == "" {
		return
	}
	p.id, p.subject, p.body = id, kind, detail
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
