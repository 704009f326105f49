package amazon_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	events "github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	awssns "github.com/aws/aws-sdk-go-v2/service/sns"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/awstest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/eventbridge"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/s3"
	"github.com/hikyakuc/hikyakuc/runtime/driver/sns"
	"github.com/hikyakuc/hikyakuc/runtime/driver/sqs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// TestMoto holds all that needs the emulator, which takes seconds to start.
func TestMoto(t *testing.T) {
	server := awstest.Moto(t)
	m := moto{server, awstest.Keys(t, server.URL), awstest.Config(server.URL)}
	suite := func(setUp func(*testing.T) drivertest.Pair) func(*testing.T) {
		return func(t *testing.T) {
			drivertest.Run(t, func(t *testing.T) drivertest.Pair {
				p := setUp(t)
				p.Redelivers, p.Interrupt, p.Servers = true, server.CloseClientConnections, []string{"net/http.(*conn)"}
				return p
			})
		}
	}
	t.Run("sqs", suite(m.queuePair))
	t.Run("sns", suite(m.topicPair))
	t.Run("eventbridge", suite(m.busPair))
	t.Run("more", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"fifo": m.fifo, "renewal": m.renewal, "envelopes": m.envelopes, "event": m.event, "missing": m.missing, "move": m.move,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
}

type moto struct {
	*httptest.Server
	keys   settings.AWS
	config aws.Config
}

func (m moto) input(url string) settings.SQSInput {
	// The emulator goes on with a receive that was cut off, and hides what that brings.
	return settings.SQSInput{QueueURL: url, WaitTime: time.Second, VisibilityTimeout: 4 * time.Second, AWS: m.keys, Reconnect: settings.Reconnect{Backoff: 10 * time.Millisecond}}
}

func (m moto) queuePair(t *testing.T) drivertest.Pair {
	url, _ := awstest.Queue(t, m.URL, awstest.Name())
	return drivertest.Pair{
		Source:      func() driver.Source { return sqs.Source(m.input(url)) },
		Destination: func() driver.Destination { return sqs.Destination(settings.SQSOutput{QueueURL: url, AWS: m.keys}) },
		Headers:     true, ID: true, Binary: true, Broker: &drivertest.Broker{Type: "sqs", TooLarge: 2 << 20},
	}
}

func (m moto) topicPair(t *testing.T) drivertest.Pair {
	url, arn := awstest.Queue(t, m.URL, awstest.Name())
	client := awssns.NewFromConfig(m.config)
	topic, err := client.CreateTopic(t.Context(), &awssns.CreateTopicInput{Name: new(awstest.Name())})
	testkit.Must(t, err)
	_, err = client.Subscribe(t.Context(), &awssns.SubscribeInput{TopicArn: topic.TopicArn, Protocol: new("sqs"), Endpoint: &arn})
	testkit.Must(t, err)
	return drivertest.Pair{
		Source: func() driver.Source { return sqs.Notifications(m.input(url)) },
		Destination: func() driver.Destination {
			return sns.Destination(settings.SNSOutput{Topic: settings.Template{Text: *topic.TopicArn}, AWS: m.keys})
		},
		Headers: true, ID: true, Binary: true, Broker: &drivertest.Broker{Type: "sns", TooLarge: 2 << 20},
	}
}

// bus returns one whose events from the source "shop" go to a queue.
func (m moto) bus(t *testing.T) (out settings.EventBridgeOutput, url string) {
	url, arn := awstest.Queue(t, m.URL, awstest.Name())
	client, name := events.NewFromConfig(m.config), new(awstest.Name())
	_, err := client.CreateEventBus(t.Context(), &events.CreateEventBusInput{Name: name})
	testkit.Must(t, err)
	_, err = client.PutRule(t.Context(), &events.PutRuleInput{Name: name, EventBusName: name, EventPattern: new(`{"source":["shop"]}`)})
	testkit.Must(t, err)
	_, err = client.PutTargets(t.Context(), &events.PutTargetsInput{Rule: name, EventBusName: name, Targets: []eventtypes.Target{{Id: name, Arn: &arn}}})
	testkit.Must(t, err)
	return settings.EventBridgeOutput{EventBus: *name, EventSource: "shop", AWS: m.keys}, url
}

func (m moto) busPair(t *testing.T) drivertest.Pair {
	out, url := m.bus(t)
	return drivertest.Pair{
		Source:      func() driver.Source { return unwrapped{sqs.Events(m.input(url))} },
		Destination: func() driver.Destination { return eventbridge.Destination(out) },
	}
}

// unwrapped undoes what makes an event's detail differ from the body that was sent.
type unwrapped struct{ driver.Source }

type unwrapper struct{ driver.Intake }

func (u unwrapped) Run(ctx context.Context, in driver.Intake) error {
	return u.Source.Run(ctx, unwrapper{in})
}

func (u unwrapper) Admit(ctx context.Context, b *driver.Batch) error {
	m := b.Messages[0]
	if text, ok := m.JSON(nil).Root().Get("body"); ok {
		m.SetBody([]byte(text.Text()))
	} else {
		m.SetBody(value.AppendCompact(nil, m.BodyText()))
	}
	return u.Intake.Admit(ctx, b)
}

func start(t *testing.T, s driver.Source) *drivertest.Intake {
	in := drivertest.NewIntake()
	drivertest.Start(t, s, in)
	return in
}

// expect acks the next message, and looks for parts of its envelope.
func expect(t *testing.T, in *drivertest.Intake, parts ...string) {
	t.Helper()
	a := in.Next(t)
	a.Ack()
	wire, err := message.AppendWire(nil, a.Message)
	testkit.Must(t, err)
	testkit.Contains(t, string(wire), parts...)
}

func (m moto) fifo(t *testing.T) {
	url, _ := awstest.Queue(t, m.URL, "orders.fifo")
	out := drivertest.Open(t, sqs.Destination(settings.SQSOutput{QueueURL: url, GroupID: settings.Template{Text: "g1"}, AWS: m.keys}))
	msgs := numbered(12)
	testkit.Must(t, errors.Join(sendBatch(t, out, append(msgs[:1:1], msgs...))...)) // the first goes twice
	in := start(t, sqs.Source(m.input(url)))
	for _, sent := range msgs {
		expect(t, in, `"id":"`+sent.ID(), `"subject":"orders.fifo"`, `"ordering_key":"g1"`, `"sqs.group_id":"g1"`, `"sqs.receive_count":1`, `"sqs.sent_timestamp":"2`, `"sqs.message_id":"`)
	}
}

func (m moto) renewal(t *testing.T) {
	url, _ := awstest.Queue(t, m.URL, awstest.Name())
	in := start(t, sqs.Source(m.input(url)))
	m.put(t, url, "slow")
	a := in.Next(t)
	time.Sleep(5500 * time.Millisecond)
	a.Nack()
	if len(in.Arrivals) > 0 {
		t.Error("a message came again while it was in flight")
	}
	expect(t, in, `"sqs.receive_count":2`)
}

func (m moto) put(t *testing.T, url, body string) {
	_, err := awssqs.NewFromConfig(m.config).SendMessage(t.Context(), &awssqs.SendMessageInput{QueueUrl: &url, MessageBody: &body})
	testkit.Must(t, err)
}

func (m moto) envelopes(t *testing.T) {
	url, _ := awstest.Queue(t, m.URL, "mixed")
	const topic = `"TopicArn":"arn:aws:sns:us-east-1:1:news"`
	m.put(t, url, `{"Type":"SubscriptionConfirmation",`+topic+`}`)
	m.put(t, url, `{"Type":"Notification","MessageId":"m1",`+topic+`,"Message":"{\"n\":1}","MessageAttributes":{"size":{"Type":"Number","Value":"3"},"raw":{"Type":"Binary","Value":"AA=="}}}`)
	m.put(t, url, `{"Type":"Notification","MessageId":"m2",`+topic+`,"Message":"hi","Subject":"Greeting"}`)
	m.put(t, url, `{"Type":"Notification"}`)
	in := start(t, sqs.Notifications(m.input(url)))
	expect(t, in, `"id":"m1"`, `"subject":"news"`, `"Size":["3"]`, `"sqs:Number"`, `"sqs:Binary"`, `"body":{"n":1}`, `"sns.topic_arn":"arn:`, `"sns.message_id":"m1"`)
	expect(t, in, `"subject":"Greeting"`, `"body_text":"hi"`)
	expect(t, in, `"subject":"mixed"`, `"body":{"Type":"Notification"}`)
}

func (m moto) event(t *testing.T) {
	out, url := m.bus(t)
	reply, err := drivertest.Open(t, eventbridge.Destination(out)).Send(t.Context(), drivertest.Message("\xff"))
	testkit.Must(t, err)
	if reply.Header.Get("Eventbridge-Event-Id") == "" {
		t.Errorf("the reply is %v", reply)
	}
	expect(t, start(t, sqs.Events(m.input(url))), `"subject":"subject"`, "body_base64", "/w==", `"eventbridge.source":"shop"`,
		`"eventbridge.region":"us-east-1"`, `"eventbridge.account":"`, `"eventbridge.time":"2`, `"eventbridge.resources":[]`)
}

func (m moto) missing(t *testing.T) {
	for tag, d := range map[string]driver.Destination{
		"sqs:AWS.SimpleQueueService.NonExistentQueue": sqs.Destination(settings.SQSOutput{QueueURL: m.URL + "/123456789012/none", AWS: m.keys}),
		"sns:NotFound":                          sns.Destination(settings.SNSOutput{Topic: settings.Template{Text: "arn:aws:sns:us-east-1:123456789012:none"}, AWS: m.keys}),
		"eventbridge:ResourceNotFoundException": eventbridge.Destination(settings.EventBridgeOutput{EventBus: "none", AWS: m.keys}),
		"s3:NoSuchBucket":                       s3.Destination(settings.S3Output{BucketOutput: settings.BucketOutput{Bucket: "none"}, AWS: m.keys}, nil),
	} {
		_, err := drivertest.Open(t, d).Send(t.Context(), drivertest.Message("{}"))
		testkit.Contains(t, describe(err), "permanent", "4xx", tag)
		if d.(driver.Checker).Check(t.Context(), "") == nil || !driver.Classify(err).Refusal {
			t.Errorf("%s passes its check, or is held against the message", tag)
		}
	}
}

// move uses a name that must be escaped in a listing, a path and a header.
func (m moto) move(t *testing.T) {
	const name = "in/a b+c%20é&.json"
	client, bucket := awss3.NewFromConfig(m.config, func(o *awss3.Options) { o.UsePathStyle = true }), awstest.Name()
	_, err := client.CreateBucket(t.Context(), &awss3.CreateBucketInput{Bucket: &bucket})
	testkit.Must(t, err)
	out := s3.Destination(settings.S3Output{BucketOutput: settings.BucketOutput{Bucket: bucket, Key: settings.Template{Text: name}}, AWS: m.keys}, nil)
	_, err = drivertest.Open(t, out).Send(t.Context(), drivertest.Message("{}"))
	testkit.Must(t, err)
	in := drivertest.NewIntake()
	stop := drivertest.Start(t, s3.Source(settings.S3Input{BucketInput: settings.BucketInput{Bucket: bucket, After: "move", MoveTo: "done/"}, AWS: m.keys}, nil), in)
	a := in.Next(t)
	a.Ack()
	stop()
	list, err := client.ListObjectsV2(t.Context(), &awss3.ListObjectsV2Input{Bucket: &bucket})
	testkit.Must(t, err)
	if a.Subject != name || len(list.Contents) != 1 || *list.Contents[0].Key != "done/"+name {
		t.Errorf("read %q, and left %d objects with %q first", a.Subject, len(list.Contents), *list.Contents[0].Key)
	}
}
