// Package aws tests built relays against stand-ins for AWS. HIKYAKUC_SOAK=1 gives the full sizes.
package aws

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/awstest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var soak = os.Getenv("HIKYAKUC_SOAK") != ""

const account = `aws: {region: us-east-1, endpoint: "{{env.ENDPOINT}}", access_key_id: test, secret_access_key: test}`

func env(endpoint string) rig.Env {
	env := rig.Env{"ENDPOINT": endpoint}
	maps.Copy(env, awstest.Env)
	return env
}

// lines is an object that is made as it is read.
type lines struct{ line string }

func (l lines) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		n += copy(p[n:], l.line[(offset+int64(n))%int64(len(l.line)):])
	}
	return n, nil
}

// The two share a relay, which takes seconds to link.
func TestLargeObjectAndPartlyRefusedBatch(t *testing.T) {
	count := 200_000
	if soak {
		count = 1_000_000
	}
	line := `{"pad":"` + strings.Repeat("x", 989) + "\"}\n"
	size := int64(count * len(line))
	var (
		deleted atomic.Bool
		queue   = fussyQueue{tries: map[string]int{}}
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"v1"`)
		switch {
		case r.Method == http.MethodPost:
			queue.ServeHTTP(w, r)
		case r.Method == http.MethodDelete:
			deleted.Store(true)
		case r.URL.Query().Has("list-type"):
			fmt.Fprintf(w, `<ListBucketResult><Contents><Key>big</Key><ETag>"v1"</ETag><Size>%d</Size></Contents></ListBucketResult>`, size)
		default:
			http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(lines{line}, 0, size))
		}
	}))
	defer server.Close()
	p := rig.Build(t, `
version: 1
name: splitter
sources: [{name: in, type: s3, bucket: data, after: delete, split: lines, interval: 1h, `+account+`}]
destinations:
  - name: queue
    type: sqs
    queue_url: "{{env.ENDPOINT}}/1/q"
    body: '{{index .attributes "s3.line"}}'
    batch: {max_wait: 50ms}
    retry: {backoff: 1ms}
    circuit_breaker: {enabled: false}
    retry_budget: {enabled: false}
    `+account+`
  - {name: nowhere, type: file, path: /dev/null, body: x}
routes:
  - {name: all, from: [in], to: [nowhere]}
  - {name: some, from: [in], filter: 'msg.attributes["s3.line"] <= 30', to: [queue]}
dead_letter: {type: stdout}
server: {admin: {listen: "127.0.0.1:0"}}
`).Start(t, rig.Options{Env: env(server.URL)})
	const delivered = `hikyaku_delivery_attempts_total{destination="nowhere",endpoint="nowhere",outcome="ok"}`
	for before := 0.0; before < float64(count); before = p.Metrics()[delivered] {
		testkit.Eventually(t, "more lines", func() bool { return p.Metrics()[delivered] > before })
	}
	testkit.Eventually(t, "the object to be deleted", deleted.Load)
	peak := p.PeakMemory()
	t.Logf("%d bytes were split with a peak of %d", size, peak)
	if peak > 128<<20 {
		t.Error("the memory is not bounded")
	}
	if letters := rig.Lines(p.Stop().Stdout); len(letters) != 1 || !strings.Contains(letters[0], `"s3.line":7,`) {
		t.Errorf("the dead letters are %.2000q", letters)
	}
	for n := 1; n <= 30; n++ {
		if got, want := queue.tries[strconv.Itoa(n)], 1+n%3/2; got != want {
			t.Errorf("line %d was sent %d times, want %d", n, got, want)
		}
	}
}

// A fussyQueue refuses the message "7" for good, and every third from "2" once.
type fussyQueue struct {
	mu    sync.Mutex
	tries map[string]int
}

func (q *fussyQueue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var in struct {
		Entries []struct{ ID, MessageBody string }
	}
	_ = json.NewDecoder(r.Body).Decode(&in) // a bad request gets no answers
	var taken, failed []string
	for _, e := range in.Entries {
		q.tries[e.MessageBody]++
		switch n, _ := strconv.Atoi(e.MessageBody); {
		case n == 7:
			failed = append(failed, fmt.Sprintf(`{"Id":%q,"Code":"InvalidMessageContents","SenderFault":true}`, e.ID))
		case n%3 == 2 && q.tries[e.MessageBody] == 1:
			failed = append(failed, fmt.Sprintf(`{"Id":%q,"Code":"InternalError"}`, e.ID))
		default:
			taken = append(taken, fmt.Sprintf(`{"Id":%q,"MessageId":"m"}`, e.ID))
		}
	}
	fmt.Fprintf(w, `{"Successful":[%s],"Failed":[%s]}`, strings.Join(taken, ","), strings.Join(failed, ","))
}
