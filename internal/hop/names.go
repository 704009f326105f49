package hop

import "strings"

func set(names string) map[string]bool {
	all := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		all[name] = true
	}
	return all
}

// The names and prefixes here are folded.
var (
	descriptive = set(`
		digest repr-digest etag last-modified
		traceparent tracestate baggage b3 x-request-id x-correlation-id x-amzn-trace-id x-cloud-trace-context uber-trace-id sentry-trace
		x-github-event x-github-delivery x-github-hook-id x-github-hook-installation-target-id x-github-hook-installation-target-type
		x-hub-signature x-hub-signature-256 stripe-signature
		x-slack-signature x-slack-request-timestamp x-slack-retry-num x-slack-retry-reason
		x-shopify-topic x-shopify-hmac-sha256 x-shopify-shop-domain x-shopify-webhook-id x-shopify-event-id x-shopify-triggered-at x-shopify-api-version
		x-zm-signature x-zm-request-timestamp x-zm-trackingid
		x-twilio-signature i-twilio-idempotency-token
		webhook-id webhook-timestamp webhook-signature svix-id svix-timestamp svix-signature
		x-gitlab-event x-gitlab-event-uuid x-gitlab-webhook-uuid x-gitea-event x-gitea-delivery x-gitea-signature
		x-event-key x-request-uuid x-hook-uuid
		paypal-transmission-id paypal-transmission-time paypal-transmission-sig paypal-auth-algo paypal-cert-url
		access-control-allow-credentials`)
	descriptivePrefixes = []string{"content-", "accept-", "if-", "ce-", "x-b3-", "x-datadog-"}

	steering = set(`
		forwarded forwarded-for x-forwarded via proxy max-forwards alt-svc x-host x-scheme x-url-scheme front-end-https
		x-http-method x-http-method-override x-method-override x-http-host-override x-rewrite-url x-override-url
		x-real-ip client-ip x-client-ip true-client-ip x-true-client-ip x-cluster-client-ip x-originating-ip
		cf-connecting-ip cf-connecting-ipv6 fastly-client-ip fly-client-ip x-azure-clientip cloudfront-viewer-address
		x-client-cert x-arr-clientcert x-middleware-subrequest x-sendfile x-reproxy-url`)
	steeringPrefixes = []string{
		"x-forwarded-", "x-original-", "x-remote-", "remote-", "proxy-", "x-envoy-", "l5d-", "x-accel-", "x-ssl-", "ssl-client-",
		"x-amzn-mtls-", "x-ms-client-principal", "x-webauth-", "nats-",
	}

	// A word marks a credential if it is one of credentialWords, or ends in one of credentialEndings.
	credentialWords   = set(`auth authentication authenticate authenticated oauth bearer assertion oidc dpop otp pwd pass passcode session csrf xsrf verif`)
	credentialEndings = strings.Fields(`token secret password passwd passphrase authorization credential credentials cookie cookie2 jwt sessionid apikey accesskey authkey secretkey privatekey`)
	// A key is a credential unless the word before it is one of these.
	plainKeys = set(`idempotency event partition routing ordering order message dedupe dedup deduplication cache shard sort object group correlation issue project websocket`)
	// Nor is a token that follows one of these.
	plainTokens = set(`idempotency page continuation next`)
)
