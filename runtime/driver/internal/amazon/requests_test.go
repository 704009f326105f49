package amazon_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/awstest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/eventbridge"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/sns"
	"github.com/hikyakuc/hikyakuc/runtime/driver/sqs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A script is a server that records its requests, and answers as a test says.
type script struct {
	keys     settings.AWS
	mu       sync.Mutex
	requests []string // each is the operation, the credential and the body
}

func newScript(t *testing.T, answer func(request string) (status int, body string)) *script {
	s := new(script)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text := string(body)
		if r.Header.Get("X-Amz-Target") == "" {
			text, _ = url.QueryUnescape(text)
		}
		request := strings.Join([]string{r.Header.Get("X-Amz-Target"), r.Header.Get("Authorization"), r.Header.Get("X-Amz-Security-Token"), text}, "\n")
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		status, reply := answer(request)
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	s.keys = awstest.Keys(t, server.URL)
	return s
}

// seen returns the requests that hold a text.
func (s *script) seen(text string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r string) bool { return !strings.Contains(r, text) })
}

func (s *script) queue(t *testing.T, name string) driver.Destination {
	return drivertest.Open(t, sqs.Destination(settings.SQSOutput{QueueURL: s.keys.Endpoint + "/1/" + name, AWS: s.keys}))
}

// sqsBatch answers for each entry, with the code that refuse gives for its body.
func sqsBatch(refuse map[string]string) func(string) (int, string) {
	return func(request string) (int, string) {
		var in struct {
			Entries []struct{ ID, MessageBody string }
		}
		_ = json.Unmarshal([]byte(request[strings.IndexByte(request, '{'):]), &in) // a bad one gets no answers
		var taken, failed []string
		for _, e := range in.Entries {
			switch code := refuse[e.MessageBody]; code {
			case "":
				taken = append(taken, fmt.Sprintf(`{"Id":%q,"MessageId":"m","SequenceNumber":"7"}`, e.ID))
			case "whole call":
				return http.StatusBadRequest, `{"__type":"InvalidParameterValue"}`
			case "no answer":
			default:
				failed = append(failed, fmt.Sprintf(`{"Id":%q,"Code":%q,"SenderFault":%t}`, e.ID, code, code == "Bad"))
			}
		}
		return http.StatusOK, `{"Successful":[` + strings.Join(taken, ",") + `],"Failed":[` + strings.Join(failed, ",") + `]}`
	}
}

func numbered(n int) (msgs []*message.Message) {
	for i := range n {
		msgs = append(msgs, drivertest.Message(strconv.Itoa(i)))
	}
	return msgs
}

func sendBatch(t *testing.T, d driver.Destination, msgs []*message.Message) []error {
	errs := make([]error, len(msgs))
	d.(driver.BatchSender).SendBatch(t.Context(), msgs, errs)
	return errs
}

// classes has a dot for each success, and else the first letter of the error's class.
func classes(errs []error) (text string) {
	for _, err := range errs {
		text += describe(err)[:1]
	}
	return text
}

func describe(err error) string {
	if err == nil {
		return "."
	}
	e := driver.Classify(err)
	return fmt.Sprint(e.Class, " ", e.Tags)
}

func TestPartlyRefusedBatch(t *testing.T) {
	for _, test := range []struct {
		name, queue string
		refuse      map[string]string
		want        string
		calls       int
	}{
		{"each entry has its own outcome", "q", map[string]string{"1": "Bad", "3": "InternalError", "4": "no answer", "11": "RequestThrottled"}, ".p.tt......r", 2},
		{"one entry spoils a call", "q", map[string]string{"2": "whole call"}, "..p.........", 12},
		{"a group waits behind a failure", "q.fifo", map[string]string{"7": "InternalError"}, ".......ttttt", 1},
		{"but not behind a message that will never go", "q.fifo", map[string]string{"7": "Bad"}, ".......p....", 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScript(t, sqsBatch(test.refuse))
			if got := classes(sendBatch(t, s.queue(t, test.queue), numbered(12))); got != test.want || len(s.seen("")) != test.calls {
				t.Errorf("got %s in %d calls, want %s in %d", got, len(s.seen("")), test.want, test.calls)
			}
		})
	}
}

func TestSizeLimits(t *testing.T) {
	s := newScript(t, sqsBatch(nil))
	var msgs []*message.Message
	for _, size := range []int{100 << 10, 100 << 10, 0, 100 << 10, 1 << 20, 900 << 10} {
		msgs = append(msgs, drivertest.Message(strings.Repeat("x", size)))
	}
	if got := classes(sendBatch(t, s.queue(t, "q"), msgs)); got != "....p." || len(s.seen("")) != 3 {
		t.Errorf("got %s in %d calls", got, len(s.seen("")))
	}
}

func TestTopicRequest(t *testing.T) {
	s := newScript(t, func(string) (int, string) {
		return http.StatusOK, `<PublishBatchResponse><PublishBatchResult><Successful><member><Id>1</Id><MessageId>m</MessageId></member></Successful>
			<Failed><member><Id>0</Id><Code>Throttled</Code><SenderFault>true</SenderFault></member></Failed></PublishBatchResult></PublishBatchResponse>`
	})
	s.keys.Region = ""
	d := drivertest.Open(t, sns.Destination(settings.SNSOutput{
		Topic: settings.Template{Text: "arn:aws:sns:eu-north-1:1:t.fifo"}, GroupID: settings.Template{Text: "g1"},
		Subject: settings.Template{Text: "a\nb" + strings.Repeat("é", 200)}, AWS: s.keys,
	}))
	if got := classes(sendBatch(t, d, numbered(2))); got != "rr" { // the second waits behind the first
		t.Errorf("got %s", got)
	}
	testkit.Contains(t, s.seen("")[0]+"&", "/eu-north-1/sns/", "MessageGroupId=g1&", "Subject=a b"+strings.Repeat("é", 97)+"&")
}

func TestBusRequest(t *testing.T) {
	s := newScript(t, func(request string) (int, string) {
		if strings.Contains(request, "DescribeEventBus") {
			return http.StatusBadRequest, `{"__type":"AccessDeniedException"}`
		}
		return http.StatusOK, `{"FailedEntryCount":2,"Entries":[{"ErrorCode":"InternalFailure"},{"EventId":"e"},{"ErrorCode":"MalformedDetail"}]}`
	})
	d := drivertest.Open(t, eventbridge.Destination(settings.EventBridgeOutput{DetailType: settings.Template{Text: strings.Repeat("t", 200)}, AWS: s.keys}))
	for range 2 {
		if got := classes(sendBatch(t, d, numbered(3))); got != "t.p" || len(s.seen("DescribeEventBus")) != 1 {
			t.Errorf("got %s, and %d descriptions", got, len(s.seen("DescribeEventBus")))
		}
	}
	testkit.Contains(t, s.seen("PutEvents")[0], `"Source":"hikyaku.test"`, `"EventBusName":"default"`, `"`+strings.Repeat("t", 128)+`"`, `{\"body\":\"0\"}`)
}

func TestErrorTags(t *testing.T) {
	for _, test := range []struct {
		status     int
		code, want string
	}{
		{400, "ThrottlingException", "rate_limited [429"},
		{403, "OverLimit", "rate_limited [429"},
		{400, "ExpiredToken", "transient [5xx"},
		{403, "AccessDenied", "permanent [403 4xx"},
		{502, "Odd", "transient [502 5xx"},
	} {
		s := newScript(t, func(string) (int, string) { return test.status, `{"__type":"` + test.code + `"}` })
		t.Setenv("AWS_MAX_ATTEMPTS", "5")
		_, err := s.queue(t, "q").Send(t.Context(), drivertest.Message("x"))
		if want := fmt.Sprintf("%s aws:%s sqs:%[2]s]", test.want, test.code); describe(err) != want || len(s.seen("")) != 1 {
			t.Errorf("got %s in %d calls, want %s", describe(err), len(s.seen("")), want)
		}
	}
}

func TestAttributes(t *testing.T) {
	m := drivertest.Message("\x00")
	m.SetID("has a space")
	m.Header = nil
	for _, name := range strings.Fields("H G F E D C B A Aws.x A..b A!b Content-Transfer-Encoding") {
		m.SetHeader(name, "v")
	}
	p := settings.Payload{Headers: settings.Map[settings.Template]{{Name: "zKey", Value: settings.Template{Text: "1"}}, {Name: "empty"}}}
	l, err := amazon.NewLetter(mapping.NewCarrier(drivertest.Host(t, "out"), &p, amazon.Protocol), m, "q.fifo", settings.Template{})
	testkit.Must(t, err)
	var names []string
	for _, a := range l.Attributes {
		names = append(names, a.Name)
	}
	const want = "content-transfer-encoding content-type Idempotency-Key zKey A B C D E F"
	if got := strings.Join(names, " "); got != want || l.Body != "AA==" || *l.Group != "test" || len(*l.Deduplication) != 64 {
		t.Errorf("got %s, %q, %s and %s", got, l.Body, *l.Group, *l.Deduplication)
	}
}

func TestCredentials(t *testing.T) {
	s := newScript(t, func(request string) (int, string) {
		if strings.Contains(request, "Action=AssumeRole") {
			return http.StatusOK, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`
		}
		return sqsBatch(nil)(request)
	})
	send := func(keys settings.AWS) {
		t.Helper()
		keys.Endpoint = s.keys.Endpoint
		d := sqs.Destination(settings.SQSOutput{QueueURL: "https://sqs.ap-south-1.amazonaws.com/1/q", Delay: 1500 * time.Millisecond, AWS: keys})
		reply, err := drivertest.Open(t, d).Send(t.Context(), drivertest.Message("x"))
		testkit.Must(t, err)
		testkit.Contains(t, fmt.Sprint(drivertest.Fields(reply.Header)), "Sqs-Message-Id=m", "Sqs-Sequence-Number=7")
	}
	file := filepath.Join(t.TempDir(), "config")
	testkit.Must(t, os.WriteFile(file, []byte("[profile work]\nregion=eu-west-3\naws_access_key_id=profiled\naws_secret_access_key=s\n"), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	t.Setenv("AWS_REGION", "eu-central-1")
	send(settings.AWS{})
	send(settings.AWS{Profile: "work"})
	send(settings.AWS{Region: "us-west-2", AccessKeyID: "static", SecretAccessKey: "s", SessionToken: "session", RoleARN: "arn:aws:iam::1:role/relay"})
	requests := s.seen("")
	testkit.Contains(t, requests[0], "Credential=environment/", "/ap-south-1/sqs/", `"DelaySeconds":2`)
	testkit.Contains(t, requests[1], "Credential=profiled/", "/ap-south-1/sqs/")
	testkit.Contains(t, requests[2], "Credential=static/", "\nsession\n", "RoleSessionName=hikyaku-test-out", "role/relay")
	testkit.Contains(t, requests[3], "Credential=assumed/", "/us-west-2/sqs/")

	t.Setenv("AWS_REGION", "")
	err := sqs.Destination(settings.SQSOutput{QueueURL: s.keys.Endpoint}).Open(drivertest.Host(t, "out"))
	testkit.Contains(t, fmt.Sprint(err), "no region")
}

func TestFailedLogin(t *testing.T) {
	for code, refused := range map[string]bool{"IDPCommunicationError": false, "InvalidIdentityToken": false, "MalformedPolicyDocument": true} {
		s := newScript(t, func(string) (int, string) {
			return http.StatusBadRequest, "<ErrorResponse><Error><Code>" + code + "</Code></Error></ErrorResponse>"
		})
		s.keys.RoleARN = "arn:aws:iam::1:role/relay"
		e := driver.Classify(drivertest.Deliver(t, s.queue(t, "q"), "x"))
		if e.Refusal != refused || (e.Class == driver.Permanent) != refused {
			t.Errorf("%s gave %#v", code, e)
		}
	}
}

func TestReceiveAndDelete(t *testing.T) {
	var receives, deletes atomic.Int64
	s := newScript(t, func(request string) (int, string) {
		switch {
		case strings.Contains(request, "GetQueueAttributes"):
			return http.StatusOK, `{"Attributes":{"VisibilityTimeout":"45"}}`
		case strings.Contains(request, "DeleteMessageBatch") && deletes.Add(1) == 1:
			return http.StatusOK, `{"Failed":[{"Id":"0","Code":"InternalError"}]}`
		case !strings.Contains(request, "ReceiveMessage"):
			return http.StatusOK, "{}"
		case receives.Add(1) == 1:
			return http.StatusOK, `{"Messages":[{"Body":"a","ReceiptHandle":"first"},{"Body":"b","ReceiptHandle":"second"}]}`
		}
		return http.StatusServiceUnavailable, "" // the acks must outlive this
	})
	in := drivertest.NewIntake()
	source := sqs.Source(settings.SQSInput{QueueURL: s.keys.Endpoint + "/1/q", WaitTime: 7 * time.Second, Prefetch: 3, AWS: s.keys})
	drivertest.Start(t, source, in)
	a, b := in.Next(t), in.Next(t)
	testkit.Eventually(t, "the source to report trouble", func() bool { return source.(driver.Reporter).Health() != nil })
	a.Ack()
	b.Ack()
	testkit.Eventually(t, "a second request with the receipt", func() bool { return len(s.seen(`"first"`)) == 2 })
	testkit.Contains(t, s.seen("ReceiveMessage")[1], `"WaitTimeSeconds":7`, `"MaxNumberOfMessages":3`, `"VisibilityTimeout":45`)
	if len(s.seen(`"second"`)) != 1 {
		t.Errorf("the deletes were %q", s.seen("Delete"))
	}
}

func TestARefusedSignatureShowsNoToken(t *testing.T) {
	s := newScript(t, func(string) (int, string) {
		return http.StatusForbidden, `{"__type":"SignatureDoesNotMatch","message":"No match.\n\nIt should have been\n'POST\nx-amz-security-token:private\n'"}`
	})
	if err := drivertest.Deliver(t, s.queue(t, "q"), "x"); err == nil || driver.Classify(err).Detail != "No match." {
		t.Errorf("got %#v", err)
	}
}
