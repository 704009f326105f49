package main

import (
	"encoding/json"
	"testing"
)

func TestTailSaysWhatBecameOfEachDelivery(t *testing.T) {
	const (
		served = `{"destination":"audit","served_by":"backup","hops":[{"outcome":"exhausted"},{"outcome":"ok"}]}`
		held   = `{"destination":"ledger","served_by":"ledger","hops":[{"outcome":"held"}]}`
		failed = `{"destination":"ledger","error":"status 400","hops":[{"outcome":"permanent"}]}`
	)
	for _, c := range []struct{ status, err, deliveries, want string }{
		{"filtered", "", "", "filtered"},
		{"delivered", "", held, "held for ledger"},
		{"delivered", "", held + "," + served, "delivered to backup; held for ledger"},
		{"dead_lettered", "status 400", failed + "," + served, "dead_lettered: status 400; failed at ledger; delivered to backup"},
	} {
		var e tailEvent
		data := `{"report":{"status":"` + c.status + `","error":"` + c.err + `","routes":[{"deliveries":[` + c.deliveries + `]}]}}`
		if err := json.Unmarshal([]byte(data), &e); err != nil {
			t.Fatal(err)
		}
		if got := e.describe(false); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
