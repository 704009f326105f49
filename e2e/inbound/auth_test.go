package inbound

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestSignatureIsOfTheBytesReceived(t *testing.T) {
	t.Parallel()
	d := start(t)
	bodies := []string{"{ \"b\" :1.0,\t\"a\":\"\\u0041\" }\r\n", "b=%7e+1&a=2"}
	for _, body := range bodies {
		answered(t, d.post("/signed", body, "X-Signature", "sha256="+signature(hookSecret, body)), 200, "delivered")
		wrong := d.post("/signed", body+" ", "X-Signature", signature(hookSecret, body))
		equal(t, "reason given", answered(t, wrong, 401, "unauthorized"), "")
		equal(t, "challenge", wrong.Header.Get("WWW-Authenticate"), "Bearer")
	}
	packed := testkit.Gzip("text")
	answered(t, d.post("/signed", packed, "Content-Encoding", "gzip", "X-Signature", signature(hookSecret, "text")), 401, "unauthorized")
	answered(t, d.post("/signed", packed, "Content-Encoding", "gzip", "X-Signature", signature(hookSecret, packed)), 200, "delivered")
	answered(t, d.post("/signed", "not gzip", "Content-Encoding", "gzip"), 401, "unauthorized")
	if got := d.api.Bodies(); !slices.Equal(got, append(bodies, "text")) {
		t.Errorf("delivered %q", got)
	}
	d.AwaitMetric(`hikyaku_messages_rejected_total{reason="unauthorized",source="signed"}`, 4)
	d.AwaitLog("hmac: the signature does not match")
}

func TestTwilioSignsTheURLAsItWasSent(t *testing.T) {
	t.Parallel()
	d := start(t)
	mac := hmac.New(sha1.New, []byte(hookSecret))
	mac.Write([]byte(d.url + "/sms?a=%7e" + "Bodyhi thereTo+1"))
	headers := []string{"Content-Type", "application/x-www-form-urlencoded", "X-Twilio-Signature", base64.StdEncoding.EncodeToString(mac.Sum(nil))}
	answered(t, d.post("/sms?a=%7e", "To=%2B1&Body=hi+there", headers...), 200, "delivered")
	answered(t, d.post("/sms?a=~", "To=%2B1&Body=hi+there", headers...), 401, "unauthorized")
}

var credentials = []string{"X-Forwarded-For", "192.0.2.1", "Authorization", "Bearer " + token, "X-Door-Key", "sesame"}

func TestEveryMethodMustPass(t *testing.T) {
	t.Parallel()
	d := start(t)
	for i := 0; i < len(credentials); i += 2 {
		answered(t, d.post("/keyed", "x", slices.Delete(slices.Clone(credentials), i, i+2)...), 401, "unauthorized")
	}
	answered(t, d.post("/keyed", "x", credentials...), 200, "delivered")
	equal(t, "deliveries", len(d.api.Requests()), 1)
}

func TestMethodAndSizeAreJudgedBeforeCredentials(t *testing.T) {
	t.Parallel()
	d := start(t)
	answered(t, rig.Get(t, d.url+"/keyed"), 405, "method_not_allowed")
	answered(t, d.post("/keyed", strings.Repeat("x", 1025)), 413, "too_large")
	for size, code := range map[int]int{1024: 401, 1025: 413} {
		a, err := rig.Do(http.MethodPost, d.url+"/keyed", chunked(strings.Repeat("x", size)))
		testkit.Must(t, err)
		equal(t, fmt.Sprint(size, " bytes in chunks"), a.Code, code)
	}
	equal(t, "with the body still to come", statusLine(t, d.dial("POST /keyed HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n")), "401 Unauthorized")
}

func TestCredentialsGoNoFurther(t *testing.T) {
	t.Parallel()
	d := start(t)
	d.api.Script(rig.Reply{Code: 400})
	headers := append([]string{"Cookie", "a=sesame", "Proxy-Authorization", "sesame", "Connection", "X-Hop", "X-Hop", "sesame", "Content-Encoding", "gzip"}, credentials...)
	answered(t, d.post("/keyed?a=1&key=sesame", testkit.Gzip("text"), headers...), 202, "dead_lettered")
	answered(t, d.post("/keyed?key=sesame&b=2", "text", credentials[:4]...), 202, "dead_lettered")
	answered(t, d.post("/keyed?key=sesame!", "text", credentials[:4]...), 401, "unauthorized")

	sent := d.api.Await(2)[0]
	equal(t, "Host", "http://"+sent.Host, d.api.URL)
	equal(t, "Content-Length", sent.Header.Get("Content-Length"), "4")
	equal(t, "Content-Encoding", sent.Header.Get("Content-Encoding"), "")
	r := d.Stop()
	dead := r.Read("dead.jsonl")
	if !strings.Contains(dead, `"http.query":"a=1"`) || !strings.Contains(dead, `"http.query":"b=2"`) {
		t.Errorf("the rest of the query is gone: %s", dead)
	}
	for _, text := range []string{fmt.Sprint(d.api.Requests()), dead, r.Stderr} {
		if strings.Contains(text, "sesame") || strings.Contains(text, "Bearer") {
			t.Errorf("a credential is in %s", text)
		}
	}
}
