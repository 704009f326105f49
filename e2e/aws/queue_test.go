package aws

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/awstest"
)

func broker(only ...string) brokertest.Broker {
	return brokertest.Broker{
		Source:      `type: sqs, queue_url: "{{env.QUEUE}}", visibility_timeout: 4s, wait_time: 1s, ` + account,
		Destination: `type: sqs, queue_url: "{{env.QUEUE}}", batch: {}, concurrency: 1, ` + account,
		Only:        only,
	}
}

// TestMoto sends few, since moto's time grows with the square of a queue's length.
func TestMoto(t *testing.T) {
	moto, b := awstest.Moto(t), broker("kill")
	b.Total = 300
	b.Start = func(t *testing.T) brokertest.Server {
		env := env(moto.URL)
		env["QUEUE"], _ = awstest.Queue(t, moto.URL, awstest.Name())
		return brokertest.Server{Env: env}
	}
	brokertest.Run(t, b)
	t.Run("copy", func(t *testing.T) { copies(t, moto.URL) })
}

func TestFullSize(t *testing.T) {
	b := broker("kill", "sigterm", "outage")
	b.Stall, b.Shares = 6*time.Second, true
	if soak {
		b.Only = nil
	}
	b.Start = func(t *testing.T) brokertest.Server {
		var down atomic.Bool
		q := new(queue)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if down.Load() {
				panic(http.ErrAbortHandler)
			}
			q.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		env := env(server.URL)
		env["QUEUE"] = server.URL + "/1/q"
		return brokertest.Server{Env: env, Stop: func() { down.Store(true) }, Resume: func() { down.Store(false) }}
	}
	brokertest.Run(t, b)
}

// A queue is as much of SQS as a relay uses. A receipt is the message's index.
type queue struct {
	mu     sync.Mutex
	bodies []string
	hidden []time.Time
}

func (q *queue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in struct {
		VisibilityTimeout time.Duration
		Entries           []struct {
			ID, MessageBody   string
			ReceiptHandle     int `json:",string"`
			VisibilityTimeout time.Duration
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	out, now := map[string][]map[string]string{}, time.Now()
	operation := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS.")
	q.mu.Lock()
	for _, e := range in.Entries {
		out["Successful"] = append(out["Successful"], map[string]string{"Id": e.ID})
		switch operation {
		case "SendMessageBatch":
			q.bodies, q.hidden = append(q.bodies, e.MessageBody), append(q.hidden, now)
		case "DeleteMessageBatch":
			q.bodies[e.ReceiptHandle] = ""
		case "ChangeMessageVisibilityBatch":
			q.hidden[e.ReceiptHandle] = now.Add(e.VisibilityTimeout * time.Second)
		}
	}
	for i := 0; operation == "ReceiveMessage" && i < len(q.bodies) && len(out["Messages"]) < 10; i++ {
		if q.bodies[i] != "" && q.hidden[i].Before(now) {
			q.hidden[i] = now.Add(in.VisibilityTimeout * time.Second)
			out["Messages"] = append(out["Messages"], map[string]string{"MessageId": strconv.Itoa(i), "ReceiptHandle": strconv.Itoa(i), "Body": q.bodies[i]})
		}
	}
	q.mu.Unlock()
	if len(out) == 0 {
		time.Sleep(20 * time.Millisecond) // in place of a long poll
	}
	_ = json.NewEncoder(w).Encode(out) // its relay may have been killed
}
