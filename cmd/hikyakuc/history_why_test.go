package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

func TestExplanationIsPrinted(t *testing.T) {
	var e explanation
	testkit.Must(t, json.Unmarshal([]byte(`{"msg_id":"t-7","at":"2026-01-02T03:04:05Z","route":"triage","key":"c-42",
		"passed":[{"router":"ai","why":"it is unsure","answers":[{"candidate":"billing","p":0.55}]}],
		"router":"learned","to":["shipping"],"why":"it is sure","words":["parcel","late"],
		"decision":[{"candidate":"billing","p":0.02},{"candidate":"shipping","p":0.98}],
		"outcome":"failed","feedback":{"correct":["billing"],"source":"cli"}}`), &e))
	var got strings.Builder
	e.print(&got)
	const want = `t-7 on route triage, for "c-42", at 2026-01-02T03:04:05Z
  ai router passed it on: it is unsure
    0.55  billing
  learned router chose shipping: it is sure
    0.98  shipping
    0.02  billing
    words that counted most: parcel, late
  outcome: failed, taken by no destination
  corrected to billing, from cli
`
	if got.String() != want {
		t.Errorf("got\n%s", got.String())
	}
}
