package redis

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
)

func impatient(s settings.Redis) settings.Redis {
	s.Timeout = 200 * time.Millisecond
	s.CircuitBreaker = settings.CircuitBreaker{OpenFor: 200 * time.Millisecond, MinRequests: 3, Window: 2 * time.Second}
	return s
}

func writes(t *testing.T, s stores.Store) func() bool {
	return func() bool {
		return s.Append(t.Context(), "r", "probe", stores.CallRecord{MsgID: "probe", At: time.Now()}, hour) == nil
	}
}

func TestOutage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start        func(testing.TB) *redistest.Redis
		fail, repair func(*redistest.Node)
		cause        string
	}{
		"killed":         {redistest.Standalone, (*redistest.Node).Kill, (*redistest.Node).Restart, "connection refused"},
		"frozen":         {redistest.Standalone, (*redistest.Node).Freeze, (*redistest.Node).Thaw, "no answer within 200ms"},
		"frozen tls":     {redistest.TLS, (*redistest.Node).Freeze, (*redistest.Node).Thaw, "no answer within 200ms"},
		"frozen cluster": {redistest.Cluster, (*redistest.Node).Freeze, (*redistest.Node).Thaw, "no answer within 200ms"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := c.start(t)
			all := func(do func(*redistest.Node)) {
				for _, n := range r.Masters {
					do(n)
				}
			}
			before := open(t, impatient(r.Settings), "shop")
			testkit.Eventually(t, "a write", writes(t, before))
			all(c.fail)
			both := []stores.Store{before, open(t, impatient(r.Settings), "shop")}
			for _, s := range both {
				testkit.Eventually(t, "the breaker to open", func() bool {
					_, err := s.Recent(t.Context(), "r", "k", stores.Window{})
					if err == nil {
						t.Fatal("a read succeeded")
					}
					return errors.Is(err, errOpen) && strings.Contains(fmt.Sprint(s.Health()), c.cause)
				})
			}
			all(c.repair)
			for _, s := range both {
				testkit.Eventually(t, "health, with no traffic", func() bool { return s.Health() == nil })
				testkit.Eventually(t, "a write", writes(t, s))
			}
		})
	}
}

func TestFailover(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*redistest.Node){"killed": (*redistest.Node).Kill, "frozen": (*redistest.Node).Freeze} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := redistest.Sentinel(t)
			s := open(t, impatient(r.Settings), "shop")
			add(t, open(t, r.Settings, "shop"), "r", "k", "1")
			testkit.Eventually(t, "a write", writes(t, s))
			r.Failover(fail)
			testkit.Eventually(t, "a write to the new master", writes(t, s))
			testkit.Eventually(t, "the old record", func() bool {
				records, _ := s.Recent(t.Context(), "r", "k", stores.Window{})
				return len(records) == 1
			})
		})
	}
}

// A frozen server runs what it was sent once it thaws, long after the tries gave up.
func TestRetriesNeverCountTwice(t *testing.T) {
	t.Parallel()
	r, ctx := redistest.Standalone(t), t.Context()
	patient := open(t, r.Settings, "shop")
	add(t, patient, "r", "loads the script", "0")
	_, err := patient.Incr(ctx, "n", time.Hour)
	testkit.Must(t, err)
	config := impatient(r.Settings)
	config.Retry.Attempts, config.CircuitBreaker.Enabled = 3, new(false)
	s := open(t, config, "shop")
	testkit.Eventually(t, "a write", writes(t, s))

	r.Masters[0].Freeze()
	time.AfterFunc(300*time.Millisecond, r.Masters[0].Thaw)
	if _, err := s.Incr(ctx, "n", time.Hour); err != nil && !strings.Contains(err.Error(), "no answer") {
		t.Fatal(err)
	}
	testkit.Eventually(t, "a write", writes(t, s))
	n, _, err := patient.Get(ctx, "n")
	testkit.Must(t, err)
	if string(n) != "2" && string(n) != "1" {
		t.Errorf("two calls counted to %s", n)
	}

	r.Masters[0].Freeze()
	time.AfterFunc(300*time.Millisecond, r.Masters[0].Thaw)
	testkit.Eventually(t, "a write", writes(t, s))
	equal(t, len(recent(t, patient, "r", "probe")), 1)
}

func TestCallerDeadline(t *testing.T) {
	t.Parallel()
	r := redistest.Standalone(t)
	r.Settings.Timeout = time.Hour
	s := open(t, r.Settings, "shop")
	add(t, s, "r", "k", "1")
	r.Masters[0].Freeze()
	for range 10 {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		_, _, err := s.Get(ctx, "k")
		cancel()
		equal(t, err, context.DeadlineExceeded)
	}
	testkit.Must(t, s.Health()) // a caller's hurry says nothing of the server
}

func TestMovedSlots(t *testing.T) {
	t.Parallel()
	r, ctx := redistest.Cluster(t), t.Context()
	s := open(t, r.Settings, "shop")
	add(t, s, "r", "warm", "0")
	last := r.Masters[2].Admin
	id := last.ClusterMyID(ctx).Val()
	for i := range 10 {
		key := strconv.Itoa(i + 1)
		slot := last.ClusterKeySlot(ctx, key).Val()
		for _, n := range []int{2, 1, 0} {
			testkit.Must(t, r.Masters[n].Admin.Do(ctx, "cluster", "setslot", slot, "node", id).Err())
		}
		add(t, s, "r", key, key)
		equal(t, len(recent(t, s, "r", key)), 1)
	}
}

func TestSlotOnTheMove(t *testing.T) {
	t.Parallel()
	r, ctx := redistest.Cluster(t), t.Context()
	from, to := r.Masters[0].Admin, r.Masters[1].Admin
	for i := 0; ; i++ {
		k := strconv.Itoa(i)
		slot := to.ClusterKeySlot(ctx, "hikyaku:shop:kv:"+k).Val()
		if from.Do(ctx, "cluster", "setslot", slot, "migrating", to.ClusterMyID(ctx).Val()).Err() != nil && i < 100 {
			continue // the slot is another node's
		}
		testkit.Must(t, to.Do(ctx, "cluster", "setslot", slot, "importing", from.ClusterMyID(ctx).Val()).Err())
		n, err := open(t, r.Settings, "shop").Incr(ctx, k, time.Hour)
		testkit.Must(t, err)
		equal(t, n, 1)
		equal(t, to.DBSize(ctx).Val(), 1)
		return
	}
}

func TestClusterFailover(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*redistest.Node){"killed": (*redistest.Node).Kill, "frozen": (*redistest.Node).Freeze} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := redistest.Cluster(t)
			s, patient := open(t, impatient(r.Settings), "shop"), open(t, r.Settings, "shop")
			for i := range 20 {
				add(t, patient, "r", strconv.Itoa(i), strconv.Itoa(i))
			}
			testkit.Eventually(t, "a write", writes(t, s))
			r.Takeover(fail)
			for i := range 20 {
				testkit.Eventually(t, "a correction", func() bool {
					_, err := s.Feedback(t.Context(), strconv.Itoa(i), stores.Feedback{})
					return err == nil
				})
			}
			testkit.Eventually(t, "an export", func() bool {
				n := 0
				return s.Records(t.Context(), "", time.Time{}, func(stores.CallRecord) error { n++; return nil }) == nil && n == 21
			})
		})
	}
}

func TestBadCredentials(t *testing.T) {
	t.Parallel()
	r := redistest.TLS(t)
	for want, change := range map[string]func(*settings.Redis){
		"WRONGPASS":   func(s *settings.Redis) { s.Password = "mistyped-password" },
		"NOAUTH":      func(s *settings.Redis) { s.Username, s.Password = "", "" },
		"NOPERM":      func(s *settings.Redis) { s.KeyPrefix = "other" },
		"certificate": func(s *settings.Redis) { s.TLS = &settings.TLS{Enabled: new(true)} },
	} {
		config := r.Settings
		change(&config)
		s := open(t, config, "shop")
		testkit.Eventually(t, "health to say "+want, func() bool { return strings.Contains(fmt.Sprint(s.Health()), want) })
		if _, _, err := s.Get(t.Context(), "k"); err == nil || strings.Contains(err.Error(), "mistyped") || strings.Contains(err.Error(), redistest.Password) {
			t.Errorf("%s: %v", want, err)
		}
	}
	var c client
	c.current.Store(&connection{passwords: []string{"", "s3cret"}})
	equal(t, c.describe(errors.New("ERR unknown command 'auth', with args 's3cret'")).Error(), "redis: ERR unknown command 'auth', with args '[redacted]'")
}
