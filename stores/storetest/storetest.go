// Package storetest is the suite that every store must pass.
//
//	func TestStore(t *testing.T) {
//		storetest.Run(t, mystore.Opener(settings))
//	}
package storetest

import (
	"crypto/rand"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/stores"
)

// Run holds a store to the contract of package stores. Each subtest opens it
// under a new relay name, and must find it empty. It uses the real clock.
func Run(t *testing.T, open stores.Opener) {
	for _, cases := range [][]testCase{valueCases, historyCases} {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				store, err := open("test-"+rand.Text(), slog.New(slog.DiscardHandler))
				s := subject{t, store}
				s.must(err)
				t.Cleanup(func() { s.must(store.Close()) })
				c.run(s)
				s.must(store.Health())
			})
		}
	}
}

type testCase struct {
	name string
	run  func(subject)
}

// A subject is a store under test.
type subject struct {
	*testing.T
	store stores.Store
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func (s subject) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited 30s for %s", what)
		}
	}
}

// brief is a ttl that a test waits out. No test counts on being quicker than it.
const brief = 30 * time.Millisecond
