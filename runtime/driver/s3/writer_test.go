package s3

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/awstest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestObjectsWritten(t *testing.T) {
	b := awstest.NewBucket(t, nil)
	send := func(keys settings.BucketOutput, batch *settings.Batch, m *message.Message) []string {
		t.Helper()
		m.ReceivedAt = time.Date(2030, 1, 2, 3, 0, 0, 0, time.UTC)
		m.SetID("../k")
		m.Header = message.Header{{Name: "Idempotency-Key", Value: "k"}, {Name: "Big", Value: strings.Repeat("x", 2048)}, {Name: "Odd", Value: "é"}}
		reply, err := drivertest.Open(t, output(t, b, keys, batch)).Send(t.Context(), m)
		if err != nil {
			t.Fatal(err)
		}
		name := reply.Header.Get("S3-Key")
		content, header := b.Get(name)
		got := []string{name, content, header["Content-Type"]}
		for _, name := range slices.Sorted(maps.Keys(header)) {
			if name, ok := strings.CutPrefix(name, "X-Amz-Meta-"); ok {
				got = append(got, name)
			}
		}
		return got
	}
	payload := settings.Payload{Headers: settings.Map[settings.Template]{{Name: "team", Value: settings.Template{Text: "a"}}}}
	equal(t, send(settings.BucketOutput{}, nil, drivertest.Message("{ }")), "test/2030/01/02/..%2Fk.json", "{ }", "application/json", "Idempotency-Key")
	equal(t, send(settings.BucketOutput{Payload: payload}, &settings.Batch{}, drivertest.Message("{ }")),
		"test/2030/01/02/..%2Fk-"+mapping.ShortHash([]byte("../k\n"))+".ndjson", "{}\n", "application/x-ndjson", "Team")
	payload.Body.Text = "b"
	equal(t, send(settings.BucketOutput{Key: settings.Template{Text: "/x/y"}, ContentType: "text/csv", Payload: payload}, nil, drivertest.Message("a")),
		"x/y", "b", "text/csv", "Idempotency-Key", "Team")
}

func TestBatchesDoNotReplaceEachOther(t *testing.T) {
	b := awstest.NewBucket(t, nil)
	d := drivertest.Open(t, output(t, b, settings.BucketOutput{}, &settings.Batch{})).(driver.BatchSender)
	repeated := drivertest.Message("1")
	for _, other := range []string{"two\nlines", "3"} {
		d.SendBatch(t.Context(), []*message.Message{repeated, drivertest.Message(other)}, make([]error, 2))
	}
	var got []string
	for _, name := range b.Names() {
		content, _ := b.Get(name)
		got = append(got, content)
	}
	equal(t, slices.Sorted(slices.Values(got)), "1\n\"two\\nlines\"\n", "1\n3\n")
}

func TestKeyDividesABatch(t *testing.T) {
	key := settings.Template{Func: func(dst []byte, m *message.Message) ([]byte, error) {
		if m.Subject == "" {
			return nil, errors.New("no subject")
		}
		return fmt.Appendf(dst, "%s/%s-%s", m.Subject, m.ID(), m.Header.Get("Idempotency-Key")), nil
	}}
	var msgs []*message.Message
	for i, subject := range []string{"p", "q", "", "p"} {
		m := drivertest.Message(fmt.Sprint(i))
		m.SetID(fmt.Sprint(i))
		m.Subject, m.Header = subject, message.Header{{Name: "Idempotency-Key", Value: m.ID()}}
		msgs = append(msgs, m)
	}
	b, errs := awstest.NewBucket(t, nil), make([]error, len(msgs))
	drivertest.Open(t, output(t, b, settings.BucketOutput{Key: key}, &settings.Batch{})).(driver.BatchSender).SendBatch(t.Context(), msgs, errs)
	var got []string
	for _, name := range slices.Sorted(slices.Values(b.Names())) {
		content, _ := b.Get(name)
		got = append(got, name, content)
	}
	equal(t, got, "p/0-0", "0\n3\n", "q/1-1", "1\n")
	if errs[2] == nil || errors.Join(errs[0], errs[1], errs[3]) != nil {
		t.Errorf("the errors are %v", errs)
	}
}

func TestBatchRefusesWhatItWouldChange(t *testing.T) {
	b := awstest.NewBucket(t, nil)
	d, errs := drivertest.Open(t, output(t, b, settings.BucketOutput{}, &settings.Batch{})).(driver.BatchSender), make([]error, 2)
	d.SendBatch(t.Context(), []*message.Message{drivertest.Message("\xff\n\xfe"), drivertest.Message("1")}, errs)
	drivertest.WantError(t, errs[0], "permanent [4xx]")
	content, _ := b.Get(b.Names()[0])
	equal(t, []string{content, fmt.Sprint(errs[1])}, "1\n", "<nil>")
}

func TestEachDeliveryIsAnObjectWithAChecksum(t *testing.T) {
	b := awstest.NewBucket(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if sum := r.Header.Get("Content-Md5"); r.Method == http.MethodPut && sum != "DMF1ucDxtqgxw5niaXcmYQ==" {
				t.Errorf("the checksum is %q", sum)
			}
			next.ServeHTTP(w, r)
		})
	})
	d, m := drivertest.Open(t, output(t, b, settings.BucketOutput{}, nil)), drivertest.Message("a")
	for _, m.KeySuffix = range []string{"-a", "-b", "-a"} {
		_, err := d.Send(t.Context(), m)
		testkit.Must(t, err)
	}
	if len(b.Names()) != 2 {
		t.Errorf("the bucket has %q", b.Names())
	}
}
