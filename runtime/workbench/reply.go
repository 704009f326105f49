package workbench

import (
	"cmp"
	"encoding/json"

	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

// replied is the status of a request that its listener answered, and that became no message.
const replied = "replied"

type replyExpectation struct {
	Status      int                        `json:"status"`
	Body        json.RawMessage            `json:"body"`
	Contains    json.RawMessage            `json:"contains"`
	ContentType string                     `json:"content_type"`
	Headers     map[string]yamljson.Scalar `json:"headers"`
}

// hasReplies reports whether the listener of t answers some requests itself.
func (b *bench) hasReplies(t *testCase) (bool, error) {
	if guardsOf(&b.config, t.Source) == nil {
		return false, nil
	}
	r, err := b.openForTest(relay.OfflineOptions{Needs: relay.NeedsNothing}, t, true, noEndpoints, noTables, memoryStores)
	if err != nil {
		return false, err
	}
	g, err := b.openGuard(r, t)
	if err != nil && t.Expect.Reply == nil { // a test with auth: false needs no guard that opens
		return false, r.Close()
	}
	if err = cmp.Or(err, r.Close()); err != nil {
		return false, err
	}
	return len(g.Unsigned)+len(g.Signed) > 0, nil
}

// answer puts m through g as a listener does. It returns what a rule answered, if one did, or the reason for a refusal.
func answer(g *auth.Guard, m *message.Message) (*auth.Response, error) {
	if len(g.Unsigned) > 0 && g.AdmitsUnsigned(requestOf(m)) {
		if response := g.Unsigned.Answer(requestOf(m), m); response != nil {
			return response, nil
		}
	}
	if err := admit(g, m); err != nil {
		return nil, err
	}
	return g.Signed.Answer(requestOf(m), m), nil
}

// judgeReply notes each way in which the listener's own answer is not what the test expects.
func (t *trial) judgeReply(status string) {
	want, got, at := t.Expect.Reply, t.response, t.at.Key("expect")
	switch {
	case got != nil && got.Err != nil:
		t.failf(at, "the reply could not be made: %v", got.Err)
	case want == nil && status == replied && t.Expect.Status == "":
		t.failf(at, "the listener replied with %d, and it became no message", got.Code)
	case want == nil:
	case got == nil:
		t.failf(at.Key("reply"), "reply: no rule answered; the status is %s", status)
	case status == "failed":
		t.failf(at.Key("reply"), "reply: the message failed, so its caller is told that")
	default:
		if want.Status != 0 && want.Status != got.Code {
			t.failf(at.Key("reply", "status"), "reply: status: want %d, got %d", want.Status, got.Code)
		}
		m := message.New(got.Body)
		m.Header = got.Header
		m.SetContentType(got.Header.Get("Content-Type"))
		same := deliveryExpectation{Body: want.Body, Contains: want.Contains, ContentType: want.ContentType, Headers: want.Headers}
		for _, problem := range same.compare(m) {
			t.failf(at.Key("reply"), "reply: %s", problem)
		}
	}
}
