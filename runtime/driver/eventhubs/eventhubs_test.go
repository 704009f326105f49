package eventhubs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/go-amqp"

	"github.com/hikyakuc/hikyakuc/internal/testkit/azuretest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

const shortTerm = 500 * time.Millisecond

func account(s *azuretest.Server) settings.Azure {
	return settings.Azure{ConnectionString: s.ConnectionString()}
}

// A store is shared by the sources of a test, and can be down.
type store struct {
	stores.Store
	down atomic.Bool
}

var errDown = errors.New("it is down")

func newStore() *store { return &store{Store: memory.NewCache(1 << 20)} }

func (s *store) Get(ctx context.Context, k string) ([]byte, bool, error) {
	if s.down.Load() {
		return nil, false, errDown
	}
	return s.Store.Get(ctx, k)
}

func (s *store) CompareAndSwap(ctx context.Context, k string, old, next []byte, ttl time.Duration) (bool, error) {
	if s.down.Load() {
		return false, errDown
	}
	return s.Store.CompareAndSwap(ctx, k, old, next, ttl)
}

// A replica is a source that finds the store only by the name "state".
type replica struct {
	driver.Source
	store *store
}

func (s *store) replica(keys settings.EventHubsInput, term time.Duration) replica {
	keys.StateStore, keys.Reconnect = "state", settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond}
	return replica{newSource(keys, nil, term), s}
}

func (r replica) Open(h *driver.Host) error {
	h.Store = func(name string) stores.Store { return map[string]stores.Store{"state": r.store}[name] }
	return r.Source.Open(h)
}

func pair(keys settings.Azure, term time.Duration) drivertest.Pair {
	state := newStore()
	return drivertest.Pair{
		Source: func() driver.Source {
			return state.replica(settings.EventHubsInput{Azure: keys, Topic: "hikyakuc-test"}, term)
		},
		Destination: func() driver.Destination {
			return Destination(settings.EventHubsOutput{Azure: keys, Topic: "hikyakuc-test"}, nil)
		},
		Redelivers: true, Headers: true, ID: true, Binary: true, Servers: []string{"azuretest"},
		Broker: &drivertest.Broker{Type: "eventhubs", TooLarge: 2 << 20},
	}
}

func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		s := azuretest.Start(t)
		s.AddHub("hikyakuc-test", 2)
		p := pair(account(s), leaseTerm)
		p.Interrupt = s.Restart
		return p
	})
}

// TestAzure needs a hub named hikyakuc-test, which nothing else uses meanwhile.
func TestAzure(t *testing.T) {
	keys := settings.Azure{ConnectionString: os.Getenv("HIKYAKUC_EVENTHUBS")}
	if keys.ConnectionString == "" {
		t.Skip("HIKYAKUC_EVENTHUBS has no connection string")
	}
	drivertest.Run(t, func(*testing.T) drivertest.Pair { return pair(keys, leaseTerm) })
}

func TestNameOfTheHub(t *testing.T) {
	s := azuretest.Start(t)
	s.AddHub("hub", 1)
	for _, test := range []struct{ path, topic, want string }{
		{";EntityPath=hub", "", "<nil>"}, {";EntityPath=hub", "hub", "<nil>"}, {"", "missing", "eventhubs: not-found"},
		{";EntityPath=hub", "other", `topic is "other", but the connection string is for "hub"`}, {"", "", "no event hub is named"},
	} {
		d := Destination(settings.EventHubsOutput{Azure: settings.Azure{ConnectionString: s.ConnectionString() + test.path}, Topic: test.topic}, nil)
		err := d.Open(drivertest.Host(t, "out"))
		if err == nil {
			err = errors.Join(drivertest.Deliver(t, d, "a"), d.Close())
		}
		if !strings.HasPrefix(fmt.Sprint(err), test.want) {
			t.Errorf("%v gave %v", test, err)
		}
	}
}

func TestNamespaceIsDialledAndProbed(t *testing.T) {
	s := azuretest.Start(t)
	s.Stop()
	var logins int
	keys, login := settings.Azure{Namespace: s.Addr}, func(settings.Azure) (azcore.TokenCredential, error) {
		logins++
		return new(fake.TokenCredential), nil
	}
	out, in := Destination(settings.EventHubsOutput{Azure: keys, Topic: "hub"}, login), Source(settings.EventHubsInput{Azure: keys, Topic: "hub"}, login)
	if err := errors.Join(out.Open(drivertest.Host(t, "out")), in.Open(drivertest.Host(t, "in"))); err != nil || logins != 2 {
		t.Fatalf("%d logins, and %v", logins, err)
	}
	for _, checker := range []driver.Checker{out.(driver.Checker), in.(driver.Checker)} {
		err := checker.Check(t.Context(), "")
		drivertest.WantError(t, err, "transient [eventhubs:connlost connect]")
		if !strings.Contains(driver.Classify(err).Detail, s.Addr) {
			t.Errorf("it dialled another host: %s", driver.Classify(err).Detail)
		}
	}
}

func TestBatchesGoByKeyAndSize(t *testing.T) {
	s := azuretest.Start(t)
	hub := s.AddHub("hub", 1)
	s.Refuse = func(batch []*amqp.Message) string {
		return map[any]string{"c": "com.microsoft:server-busy"}[batch[0].Annotations["x-opt-partition-key"]]
	}
	d := drivertest.Open(t, Destination(settings.EventHubsOutput{
		Azure: account(s), Topic: "hub",
		Key:     settings.Template{Func: func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Body()[0]), nil }},
		Payload: settings.Payload{Headers: settings.Map[settings.Template]{{Name: "eventType", Value: settings.Template{Text: "click"}}}},
	}, nil))
	padding := strings.Repeat(" ", azuretest.MaxMessageBytes/3)
	var msgs []*message.Message
	for _, body := range []string{"a1" + padding, "b1", "a2" + padding, "c1", "a3" + padding, "b2" + strings.Repeat(padding, 4), "b3"} {
		msgs = append(msgs, drivertest.Message(body))
	}
	errs := make([]error, len(msgs))
	d.(driver.BatchSender).SendBatch(t.Context(), msgs, errs)
	drivertest.WantError(t, errs[3], "rate_limited [eventhubs:server-busy 429]")
	drivertest.WantError(t, errs[5], "permanent [eventhubs:message_too_large]")
	byKey := map[any][]string{}
	for _, e := range azuretest.Read(s, hub.Events) {
		key := e.Annotations["x-opt-partition-key"]
		byKey[key] = append(byKey[key], fmt.Sprintf("%.2s:%s", e.GetData(), e.ApplicationProperties["eventType"]))
	}
	batches := azuretest.Read(s, func() []int { return slices.Sorted(slices.Values(s.Batches)) })
	got := fmt.Sprint(byKey, batches, errors.Join(errs[0], errs[1], errs[2], errs[4], errs[6]))
	if want := "map[a:[a1:click a2:click a3:click] b:[b1:click b3:click]] [1 1 1 1 2] <nil>"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
