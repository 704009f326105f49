package eventhubs

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

func resume(old record) int64 { return old.Sequence }

func TestVersion1OpensAndIsWrittenAlike(t *testing.T) {
	fixture, err := os.ReadFile("testdata/checkpoint-v1.json")
	testkit.Must(t, err)
	c := &checkpoint{store: newStore(), key: "k"}
	testkit.Must(t, c.store.Set(t.Context(), "k", fixture, forever))
	old, _, err := c.load(t.Context())
	testkit.Must(t, err)
	if text, err := json.Marshal(old); string(text) != string(fixture) {
		t.Errorf("it is written as %s, with %v", text, err)
	}
	testkit.Must(t, c.claim(t.Context(), "next", resume))
	if want := (record{1, 41, 4102444800001, "next"}); c.record != want {
		t.Errorf("got %v, want %v", c.record, want)
	}
}

func TestOriginOfVersion1OpensAndIsWrittenAlike(t *testing.T) {
	fixture, err := os.ReadFile("testdata/origin-v1.json")
	testkit.Must(t, err)
	m := &member{leases: leases{store: newStore(), prefix: "p:"}}
	testkit.Must(t, m.leases.store.Set(t.Context(), "p:origin", fixture, forever))
	o, err := m.loadOrigin(t.Context(), nil)
	testkit.Must(t, err)
	if text, err := json.Marshal(o); string(text) != string(fixture) || o.start("0", extent{last: 50}) != 41 {
		t.Errorf("it is written as %s, with %v", text, err)
	}
}

func TestUnknownRecordIsLeftAlone(t *testing.T) {
	for _, text := range []string{`{"v":2,"sequence":5}`, "5"} {
		c := &checkpoint{store: newStore(), key: "k"}
		testkit.Must(t, c.store.Set(t.Context(), "k", []byte(text), forever))
		err := c.claim(t.Context(), "next", resume)
		if stored, _, _ := c.store.Get(t.Context(), "k"); err == nil || string(stored) != text {
			t.Errorf("%s became %s, with %v", text, stored, err)
		}
	}
}

func TestOnlyTheLatestOwnerSaves(t *testing.T) {
	s := newStore()
	earlier, later := &checkpoint{store: s, key: "k"}, &checkpoint{store: s, key: "k"}
	testkit.Must(t, earlier.claim(t.Context(), "earlier", resume))
	testkit.Must(t, later.claim(t.Context(), "later", resume))
	if err := earlier.save(t.Context(), 9); !errors.Is(err, errTakenOver) {
		t.Errorf("the earlier owner got %v", err)
	}
	if err := earlier.save(t.Context(), 10); !errors.Is(err, errTakenOver) {
		t.Errorf("at its second try, the earlier owner got %v", err)
	}
	testkit.Must(t, s.Delete(t.Context(), "k")) // as in a store that has restarted
	testkit.Must(t, later.save(t.Context(), 5))
	if got, _, _ := earlier.load(t.Context()); got.Sequence != 5 {
		t.Errorf("the store has %v", got)
	}
}

func TestLeasesEndUpEven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, partitions := newStore(), []string{"0", "1", "2", "3", "4", "5", "6"}
		var replicas []*leases
		after := func(rounds int, want string) {
			t.Helper()
			for range rounds {
				for _, l := range replicas {
					testkit.Must(t, l.balance(t.Context(), partitions))
				}
				time.Sleep(replicas[0].round())
			}
			var shares []int
			for _, l := range replicas {
				shares = append(shares, len(l.held))
			}
			slices.Sort(shares)
			if fmt.Sprint(shares) != want {
				t.Errorf("the shares are %v, want %s", shares, want)
			}
		}
		for n, want := range []string{"[7]", "[3 4]", "[2 2 3]", "[1 2 2 2]"} {
			replicas = append(replicas, &leases{store: s, owner: strconv.Itoa(n), term: leaseTerm, held: map[string]time.Time{}})
			after(2, want)
		}
		after(20, "[1 2 2 2]")
		replicas = replicas[:2] // the others die
		after(7, "[3 4]")
		replicas[1].release(t.Context())
		replicas = replicas[:1]
		after(1, "[7]")
	})
}
