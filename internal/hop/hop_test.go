package hop

import (
	"strings"
	"testing"
)

func TestKinds(t *testing.T) {
	for want, names := range map[Kind]string{
		Credential: `Authorization Proxy-Authorization Cookie Set-Cookie Set-Cookie2 X-Api-Key Api-Key Apikey X-Gitlab-Token X-Amz-Security-Token
			X-Forwarded-Access-Token Cf-Access-Jwt-Assertion Cf-Access-Client-Secret X-Goog-Api-Key X-Auth-User Private-Token X-Functions-Key
			Ocp-Apim-Subscription-Key X-Amzn-Oidc-Data X-Telegram-Bot-Api-Secret-Token X-Session-Id X_api_key X-Csrftoken X-Password`,
		Steering:    `X-Http-Method-Override X-Forwarded-For X_forwarded_for Forwarded Via X-Real-Ip X-Original-Url X-Accel-Redirect Proxy Nats-Rollup X-Webauth-User`,
		Descriptive: `Content-Type Content-Md5 Accept-Language If-Match Traceparent X-Github-Event Stripe-Signature X-Event-Key Idempotency-Key Paypal-Auth-Algo`,
		Connection:  `Connection Content-Length Host Accept-Encoding Te`,
		Other:       `Stripe-Account X-Tenant User-Agent X-Author X-Partition-Key X-Ratelimit-Remaining-Tokens X-Next-Page-Token X-Keyboard X-Signature-256`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := KindOf(name); got != want {
				t.Errorf("%s has the kind %d, want %d", name, got, want)
			}
		}
	}
}

func TestSeals(t *testing.T) {
	for name := range strings.FieldsSeq(`Content-Md5 Digest Content-Digest X-Hub-Signature-256 Stripe-Signature X-Shopify-Hmac-Sha256 X-Amz-Checksum-Crc32`) {
		if !Seals(name) {
			t.Errorf("%s is taken to hold for any body", name)
		}
	}
	if Seals("X-Design") || Seals("Webhook-Id") {
		t.Error("an ordinary header is taken for a signature")
	}
}

func TestQueryLosesOnlyItsCredentials(t *testing.T) {
	const query = "a=%20&token=1&accessToken=2&api_key=3&%74oken=4&X-Amz-Signature=5&sig=6&page_token=7&b&key=8&100%"
	if got := WithoutCredentials(query, func(name string) bool { return name == "key" }); got != "a=%20&page_token=7&b&key=8&100%" {
		t.Error(got)
	}
}
