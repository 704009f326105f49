package compiler

import (
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestPlanHasDefaultsResolved(t *testing.T) {
	relay, diags := load(t, []byte(`
version: 1
name: defaults
defaults: {retry: {attempts: 2}}
sources:
  - {name: in, type: http, url: "https://example.com", interval: "{{env.EVERY}}", retry: {backoff: 1m}}
destinations:
  - {name: api, type: http, url: "https://example.com", batch: {max_messages: 7}}
  - {name: mail, type: smtp, url: "smtp://example.com", from: a@example.com, to: [b@example.com]}
routes:
  - {name: all, from: [in], to: [api, mail]}
`))
	if relay == nil {
		t.Fatal(diags)
	}
	s := relay.plan.Spec
	poll, api, mail := s.Sources[0].Driver.(*settings.HTTPPoll), &s.Destinations[0], &s.Destinations[1]
	for name, c := range map[string]struct{ got, want any }{
		"a plain default":         {api.Driver.(*settings.HTTP).Method, "POST"},
		"behind a pointer":        {api.Batch.MaxWait, time.Second},
		"beside what was written": {api.Batch.MaxMessages, 7},
		"from the environment":    {poll.Interval, 30 * time.Second},
		"a block's own":           {poll.Retry.Attempts, 3},
		"raised to another key":   {poll.Retry.MaxBackoff, time.Minute},
		"inherited":               {api.Retry.Attempts, 2},
		"the policy's":            {api.Timeout, 5 * time.Second},
		"the driver's":            {mail.Timeout, 30 * time.Second},
		"written":                 {s.Has(&api.Batch.MaxMessages), true},
		"not written":             {s.Has(&api.Batch.MaxWait), false},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
