package settings

import (
	"strings"
	"time"
)

// Auth says who may call a listener. Every method that is set must pass.
type Auth struct {
	// The addresses and CIDR ranges that may connect.
	IPAllow []string `key:"ip_allow" is:"credential"`
	// The addresses and CIDR ranges of your proxies. For a request from one of them, ip_allow checks the caller's
	// address in X-Forwarded-For.
	TrustedProxies []string `key:"trusted_proxies" is:"credential"`
	// Demand a fixed token in the Authorization header.
	Bearer *BearerAuth `key:"bearer"`
	// Demand a fixed key in a header or the query.
	APIKey *APIKeyAuth `key:"api_key"`
	// Demand a signed token in the Authorization header.
	JWT *JWTAuth `key:"jwt"`
	// Demand a signature of the body.
	HMAC *HMACAuth `key:"hmac"`
	// Demand the signature that a known sender of webhooks makes.
	Webhook *WebhookAuth `key:"webhook"`
	// Demand the signature of Amazon SNS, and confirm its subscriptions.
	SNS *SNSAuth `key:"sns"`
}

// BearerAuth demands "Authorization: Bearer TOKEN".
type BearerAuth struct {
	// The tokens that are accepted. A caller needs any one of them.
	Tokens []string `key:"tokens,required"`
}

// APIKeyAuth demands a key, and keeps it out of the message.
type APIKeyAuth struct {
	// The keys that are accepted. A caller needs any one of them.
	Keys []string `key:"keys,required"`
	// The header that holds the key.
	Header string `key:"header" is:"token" default:"X-API-Key"`
	// A query parameter to read when that header is absent. Proxies tend to log queries.
	Query string `key:"query"`
}

// JWTAuth demands a JSON Web Token that an issuer has signed.
type JWTAuth struct {
	// The URL of the issuer's public keys, as a JSON Web Key Set.
	JWKSURL string `key:"jwks_url,required" is:"url https http"`
	// The value that a token's claim iss must have.
	Issuer string `key:"issuer" is:"credential"`
	// The value that a token's claim aud must have or include. It must be set. With "*", the issuer's tokens for any
	// service pass.
	Audience string `key:"audience" is:"credential"`
	// The signing algorithms that are accepted.
	Algorithms []string `key:"algorithms" enum:"RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA HS256 HS384 HS512" default:"RS256 ES256"`
}

// HMACAuth demands an HMAC of the body, as it was sent.
type HMACAuth struct {
	// The header that holds the signature.
	Header string `key:"header,required" is:"token"`
	// The key, shared with the sender.
	Secret string `key:"secret,required"`
	// The old key, which is also accepted while senders move to the new one. It is ignored if it is empty.
	PreviousSecret string `key:"previous_secret"`
	// The hash function.
	Algo string `key:"algo" enum:"sha256 sha1 sha512" default:"sha256"`
	// How the signature is written.
	Encoding string `key:"encoding" enum:"hex base64" default:"hex"`
	// Text that may come before the signature, such as sha256=. Default: any label of up to 9 characters that is
	// followed by "=".
	Prefix string `key:"prefix"`
}

// WebhookAuth demands a signature in the scheme of a known sender.
type WebhookAuth struct {
	// The sender, or standard for any that follows Standard Webhooks.
	Provider string `key:"provider,required,fixed" enum:"github stripe slack shopify twilio meta zoom standard"`
	// The signing secret, as the sender shows it. Twilio's is the auth token.
	Secret string `key:"secret,required"`
	// The old secret, which is also accepted while the sender moves to the new one. It is ignored if it is empty.
	PreviousSecret string `key:"previous_secret"`
	// For stripe, slack, zoom and standard: how far the signed time may be from now.
	Tolerance time.Duration `key:"tolerance" default:"5m"`
	// For twilio: the public URL that Twilio calls, which it signs. Set it if a proxy changes the URL on the way.
	URL string `key:"url" is:"url https http"`
	// For meta: the token that it must show when it verifies the endpoint.
	VerifyToken string `key:"verify_token" is:"credential"`
}

// SNSAuth demands a message that Amazon SNS has signed.
type SNSAuth struct {
	// The ARNs of the topics that may send. SNS signs for anyone's topic, so others are refused.
	Topics []string `key:"topics,required"`
}

// SNSEndpoint returns the host that serves a topic, and whether arn is that of a topic.
func SNSEndpoint(arn string) (host string, ok bool) {
	parts := strings.Split(arn, ":")
	if len(parts) != 6 || parts[0] != "arn" || parts[2] != "sns" || parts[3] == "" || strings.Contains(arn, "*") {
		return "", false
	}
	host = "sns." + parts[3] + ".amazonaws.com"
	if parts[1] == "aws-cn" {
		host += ".cn"
	}
	return host, true
}
