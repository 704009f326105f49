package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Handshake answers the request by which meta, slack or zoom verifies an endpoint.
func Handshake(s settings.WebhookAuth) Option {
	return func(_ *host.Host, g *Guard) error {
		switch s.Provider {
		case "meta":
			g.Unsigned = append(g.Unsigned, metaHandshake(s.VerifyToken))
		case "slack":
			g.Signed = append(g.Signed, slackHandshake)
		case "zoom":
			// The answer is an HMAC of the caller's text. Given to a stranger, it would sign any event for them.
			g.Signed = append(g.Signed, zoomHandshake(NewMACKey(sha256.New, []byte(s.Secret))))
		}
		return nil
	}
}

func metaHandshake(token string) Rule {
	want := sha256.Sum256([]byte(token))
	return func(r Request, m *message.Message) *Response {
		method, _ := m.Attributes.Get("http.method")
		if method.Text() != "GET" {
			return nil
		}
		if mode, _ := CutParameter(r.Query, "hub.mode"); mode != "subscribe" {
			return nil
		}
		shown, _ := CutParameter(r.Query, "hub.verify_token")
		if got := sha256.Sum256([]byte(shown)); token == "" || !hmac.Equal(got[:], want[:]) {
			return Text(403, "hub.verify_token is wrong\n")
		}
		challenge, _ := CutParameter(r.Query, "hub.challenge")
		return Text(200, challenge)
	}
}

func slackHandshake(_ Request, m *message.Message) *Response {
	body, ok := bodyWith(m, "type", "url_verification")
	if !ok {
		return nil
	}
	challenge, _ := body.Get("challenge")
	return Text(200, challenge.Text())
}

func zoomHandshake(key *MACKey) Rule {
	return func(_ Request, m *message.Message) *Response {
		body, ok := bodyWith(m, "event", "endpoint.url_validation")
		if !ok {
			return nil
		}
		payload, _ := body.Get("payload")
		token, _ := payload.Get("plainToken")
		answer := value.AppendString([]byte(`{"plainToken":`), token.Text())
		answer = value.AppendString(append(answer, `,"encryptedToken":`...), hex.EncodeToString(key.Sum(nil, token.Text(), nil)))
		return typed(200, message.TypeJSON, append(answer, '}'))
	}
}

// bodyWith returns the body of m if that is an object in which key is text. It parses only a body that has the text.
func bodyWith(m *message.Message, key, text string) (value.Value, bool) {
	if !strings.Contains(m.BodyText(), text) {
		return value.Null, false
	}
	body, _ := value.Parse(m.BodyText())
	found, _ := body.Get(key)
	return body, found.Text() == text
}
