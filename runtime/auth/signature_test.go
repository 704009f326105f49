package auth

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func request(url string, headers ...string) Request {
	scheme, rest, _ := strings.Cut(url, "://")
	host, target, _ := strings.Cut(rest, "/")
	_, query, _ := strings.Cut(target, "?")
	r := Request{Secure: scheme == "https", Host: host, Target: "/" + target, Query: query}
	for pair := range slices.Chunk(headers, 2) {
		r.Header = r.Header.Add(message.CanonicalName(pair[0]), pair[1])
	}
	return r
}

func try(o Option, r Request, body string) error {
	g, err := Open(nil, o)
	if err != nil {
		return err
	}
	pending, err := g.Admit(r)
	if err != nil {
		return err
	}
	return pending.Verify([]byte(body))
}

func expect(t *testing.T, what string, pass bool, err error) {
	t.Helper()
	if pass != (err == nil) {
		t.Errorf("%s: should pass: %v; error: %v", what, pass, err)
	}
}

const formType = "application/x-www-form-urlencoded"

// The values are those that each sender publishes, in its documentation or its
// own libraries. Those of Stripe and Shopify were computed with OpenSSL.
var examples = []struct {
	provider, secret, body string
	signedAt               int64
	request                Request
}{
	{"github", "It's a Secret to Everybody", "Hello, World!", 0,
		request("", "X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")},
	{"slack", "8f742231b10e8888abcd99yyyzzz85a5",
		"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar" +
			"&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com" +
			"%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
		1531420618,
		request("", "X-Slack-Request-Timestamp", "1531420618", "X-Slack-Signature", "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503")},
	{"standard", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", `{"test": 2432232314}`, 1614265330,
		request("", "webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp", "1614265330",
			"webhook-signature", "v1a,AAAA v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=")},
	{"twilio", "12345", "To=%2B18005551212&CallSid=CA1234567890ABCDE&Caller=%2B14158675310&Digits=1234&From=%2B14158675310", 0,
		request("https://example.com/myapp.php?foo=1&bar=2", "Content-Type", formType, "X-Twilio-Signature", "L/OH5YylLD5NRKLltdqwSvS0BnU=")},
	{"twilio", "12345", "Sid=CA123&SidAccount=AC123&Digits=5678&Digits=1234&Digits=1234", 0,
		request("https://mycompany.com/myapp.php?foo=1&bar=2", "Content-Type", formType+"; charset=utf-8", "X-Twilio-Signature", "IK+Dwps556ElfBT0I3Rgjkr1wJU=")},
	{"twilio", "12345", `{"property": "value", "boolean": true}`, 0,
		request("https://mycompany.com/myapp.php?foo=1&bar=2&bodySHA256=0a1ff7634d9ab3b95db5c9a2dfe9416e41502b283a80c7cf19632632f96e6620",
			"X-Twilio-Signature", "a9nBmqA0ju/hNViExpshrM61xv4=")},
	{"stripe", "whsec_abc", `{"id": "evt_1"}`, 1700000000,
		request("", "Stripe-Signature", "t=1700000000,v1=00,v1=523602a5261d3fb92a9f1da088d07b1901216560c5e61e432a856f9183a5e390,v0=00")},
	{"shopify", "hush", `{"id": 1}`, 0, request("", "X-Shopify-Hmac-Sha256", "E9XxLgppVNX12rqWuu0/CN/43MeuZC0xdhRuMq1MPWg=")},
}

func TestExamplesPassAndNothingNearThemDoes(t *testing.T) {
	for _, e := range examples {
		t.Run(e.provider, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				with := func(secret, previous string) Option {
					return Webhook(settings.WebhookAuth{Provider: e.provider, Secret: secret, PreviousSecret: previous})
				}
				right, timeless := with(e.secret, ""), e.signedAt == 0
				time.Sleep(time.Until(time.Unix(e.signedAt-301, 0)))
				expect(t, "too early", timeless, try(right, e.request, e.body))
				time.Sleep(time.Second)
				expect(t, "as published", true, try(right, e.request, e.body))
				expect(t, "previous secret", true, try(with("b3RoZXI=", e.secret), e.request, e.body))
				expect(t, "other secret", false, try(with("b3RoZXI=", ""), e.request, e.body))
				expect(t, "other body", false, try(right, e.request, e.body+"0"))
				for _, f := range e.request.Header {
					lacking := e.request
					lacking.Header = lacking.Header.Without(f.Name)
					expect(t, "without "+f.Name, false, try(right, lacking, e.body))
				}
				time.Sleep(10 * time.Minute)
				expect(t, "just in time", true, try(right, e.request, e.body))
				time.Sleep(time.Second)
				expect(t, "too late", timeless, try(right, e.request, e.body))
				patient := Webhook(settings.WebhookAuth{Provider: e.provider, Secret: e.secret, Tolerance: time.Hour})
				expect(t, "within a longer tolerance", true, try(patient, e.request, e.body))
			})
		})
	}
}

// The digests are case 2 of RFC 2202 and RFC 4231.
func TestHMACSpellings(t *testing.T) {
	const sha256 = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
	for _, c := range []struct {
		algo, encoding, prefix, header string
		pass                           bool
	}{
		{"", "", "", sha256, true},
		{"", "", "", strings.ToUpper(sha256), true},
		{"", "", "", "123456789=" + sha256, true},
		{"", "", "", "1234567890=" + sha256, false},
		{"", "", "", "=" + sha256, false},
		{"", "", "", sha256[:62], false},
		{"", "", "", "", false},
		{"", "", "mac ", "mac " + sha256, true},
		{"", "", "mac ", sha256, true},
		{"", "", "mac ", "v1=" + sha256, false},
		{"", "base64", "", "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM=", true},
		{"sha1", "", "", "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79", true},
		{"sha512", "", "", "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea2505549758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737", true},
	} {
		o := HMAC(settings.HMACAuth{Header: "x-sig", Secret: "Jefe", Algo: c.algo, Encoding: c.encoding, Prefix: c.prefix})
		expect(t, c.header, c.pass, try(o, request("", "X-Sig", c.header), "what do ya want for nothing?"))
	}
}

func TestTwilioURLs(t *testing.T) {
	const digest = "bodySHA256=2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881" // of "x"
	for _, c := range []struct {
		name, key, signed, configured, requested, proto, body string
		pass                                                  bool
	}{
		{"port added", "k", "https://a.test:443/p", "", "https://a.test/p", "", "", true},
		{"port removed", "k", "http://a.test/p", "", "http://a.test:80/p", "", "", true},
		{"any port left out", "k", "https://a.test/p", "", "https://a.test:8443/p", "", "", true},
		{"other port", "k", "https://a.test:9443/p", "", "https://a.test:8443/p", "", "", false},
		{"behind a proxy", "k", "https://a.test/p%20q", "", "http://a.test/p%20q", "https, http", "", true},
		{"url takes the query", "k", "https://a.test/p?n=1", "https://a.test/p", "http://inner/q?n=1", "", "", true},
		{"url keeps its query", "k", "https://a.test/p?n=1", "https://a.test/p?n=1", "http://inner/q?n=2", "", "", true},
		{"unsigned body", "k", "https://a.test/p", "", "https://a.test/p", "", "x", false},
		{"signed digest", "k", "https://a.test/p?" + digest, "https://a.test/p", "http://inner/?" + digest, "", "x", true},
		{"unsigned digest", "k", "https://a.test/p?n=1", "https://a.test/p?n=1", "http://inner/?" + digest, "", "x", false},
		{"empty previous secret", "", "https://a.test/p", "", "https://a.test/p", "", "", false},
	} {
		mac := hmac.New(sha1.New, []byte(c.key))
		mac.Write([]byte(c.signed))
		r := request(c.requested, "X-Forwarded-Proto", c.proto, "X-Twilio-Signature", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		expect(t, c.name, c.pass, try(Webhook(settings.WebhookAuth{Provider: "twilio", Secret: "k", URL: c.configured}), r, c.body))
	}
}

func TestStandardTakesTheNamesOfSvix(t *testing.T) {
	stamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte("m1." + stamp + ".{}"))
	signature := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	option := Webhook(settings.WebhookAuth{Provider: "standard", Secret: "whsec_a2V5"})
	r := request("https://a.test/", "Svix-Id", "m1", "Svix-Timestamp", stamp, "Svix-Signature", signature)
	expect(t, "the signed body", true, try(option, r, "{}"))
	expect(t, "another body", false, try(option, r, "[]"))
}

func TestStandardSecretMustHoldAKey(t *testing.T) {
	for _, secret := range []string{"whsec_", "whsec_not base64"} {
		_, err := Open(nil, Webhook(settings.WebhookAuth{Provider: "standard", Secret: secret}))
		expect(t, secret, false, err)
	}
}
