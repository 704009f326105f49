package kafka

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/awstest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/kafkatest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestArchiveExample(t *testing.T) {
	spec, err := os.ReadFile("../../examples/kafka-archive/hikyaku.yaml")
	testkit.Must(t, err)
	c, bucket := kafkatest.Start(t, 3), awstest.NewBucket(t, nil)
	producer, err := kgo.NewClient(kgo.SeedBrokers(c.Address), kgo.DefaultProduceTopic("events"))
	testkit.Must(t, err)
	defer producer.Close()
	var want []string
	var records []*kgo.Record
	for n := range 2500 {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
		records = append(records, kgo.KeyStringRecord(fmt.Sprint(n%7), want[n]))
	}
	testkit.Must(t, producer.ProduceSync(t.Context(), records...).FirstErr())

	env := rig.Env{"KAFKA_BROKER": c.Address, "BUCKET": awstest.BucketName, "ENDPOINT": bucket.URL, "MAX_WAIT": "200ms"}
	maps.Copy(env, awstest.Env)
	env["AWS_REGION"] = "us-east-1"
	local := strings.Replace(string(spec), "aws: {", `aws: { endpoint: "{{env.ENDPOINT}}", access_key_id: test, secret_access_key: test,`, 1)
	rig.Build(t, local+"server: {admin: {disabled: true}}\n").Start(t, rig.Options{Env: env})

	hourly := regexp.MustCompile(`^events/\d{4}/\d\d/\d\d/\d\d/[^/]+\.ndjson\.gz$`)
	var got []string
	for deadline := time.Now().Add(time.Minute); len(got) < len(want) && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		got = nil
		for _, name := range bucket.Names() {
			content, header := bucket.Get(name)
			if !hourly.MatchString(name) || header["Content-Type"] != "application/gzip" {
				t.Fatalf("the object %s has %v", name, header)
			}
			r, err := gzip.NewReader(strings.NewReader(content))
			testkit.Must(t, err)
			text, err := io.ReadAll(r)
			testkit.Must(t, err)
			got = append(got, rig.Lines(string(text))...)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || len(bucket.Names()) > len(want)/10 {
		t.Errorf("%d objects hold %d lines, want %d lines", len(bucket.Names()), len(got), len(want))
	}
}
