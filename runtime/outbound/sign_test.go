package outbound

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func signed(t *testing.T, scheme func(settings.Sign) (signer, error), s settings.Sign, body string) message.Header {
	t.Helper()
	sign, err := scheme(s)
	if err != nil {
		t.Fatal(err)
	}
	r := &httpclient.Request{Body: []byte(body), Message: message.New(nil), Header: message.Header{{Name: "X-Signature-256", Value: "the caller's"}}}
	r.Message.SetID("msg_p5jXN8AQM9LWM0D4loKWxJek")
	testkit.Must(t, sign(r, "1614265330"))
	return r.Header
}

// The values are the example of the Standard Webhooks project.
func TestStandardMatchesThePublishedExample(t *testing.T) {
	const key = "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	for _, text := range []string{"whsec_" + key, key, "whsec_" + key + "\n"} {
		h := signed(t, standard, settings.Sign{Secret: settings.Template{Text: text}}, `{"test": 2432232314}`)
		if h.Get("Webhook-Signature") != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" ||
			h.Get("Webhook-Id") != "msg_p5jXN8AQM9LWM0D4loKWxJek" || h.Get("Webhook-Timestamp") != "1614265330" {
			t.Errorf("with %q: %v", text, h)
		}
	}
	for _, text := range []string{"whsec_", "not base64!"} {
		if _, err := standard(settings.Sign{Secret: settings.Template{Text: text}}); err == nil {
			t.Errorf("%q was taken for a secret", text)
		}
	}
}

// The digests are those of RFC 4231, case 2.
func TestPlainMatchesTheRFC(t *testing.T) {
	const body = "what do ya want for nothing?"
	h := signed(t, plain, settings.Sign{Secret: settings.Template{Text: "Jefe"}, Prefix: "sha256="}, body)
	if len(h) != 1 || h.Get("X-Signature-256") != "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843" {
		t.Errorf("sha256: %v", h)
	}
	h = signed(t, plain, settings.Sign{Secret: settings.Template{Text: "Jefe"}, Algo: "sha512", Encoding: "base64", Header: "x-sig"}, body)
	if sum, _ := base64.StdEncoding.DecodeString(h.Get("X-Sig")); !strings.HasPrefix(hex.EncodeToString(sum), "164b7a7bfcf819e2e395fbe73b56e0a3") || len(sum) != 64 {
		t.Errorf("sha512: %v", h)
	}
}

func TestTimestampIsSignedBeforeTheBody(t *testing.T) {
	h := signed(t, plain, settings.Sign{Secret: settings.Template{Text: "key"}, TimestampHeader: "x-time"}, "body")
	want := signed(t, plain, settings.Sign{Secret: settings.Template{Text: "key"}}, "1614265330.body")
	if h.Get("X-Time") != "1614265330" || h.Get("X-Signature-256") != want.Get("X-Signature-256") {
		t.Errorf("got %v, want %v", h, want)
	}
}
