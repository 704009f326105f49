package auth

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// A twilio is the URL that Twilio calls, or "" to go by the request.
type twilio string

func (t twilio) read(r Request) (claim, error) {
	const header = "X-Twilio-Signature"
	called := t.calledURL(r)
	c, err := claimOf(header, called, base64.StdEncoding.DecodeString, r.Header.Get(header))
	c.preambles = append(c.preambles, togglePort(called))

	// The digest counts only in the URL that is signed, which may not be the request's.
	_, query, _ := strings.Cut(called, "?")
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	switch digest, _ := CutParameter(query, "bodySHA256"); {
	case digest != "":
		c.payload = func(body []byte) ([]byte, error) { return nil, checkDigest(body, digest) }
	case strings.EqualFold(strings.TrimSpace(mediaType), "application/x-www-form-urlencoded"):
		c.payload = sortedForm
	default:
		c.payload = noBody
	}
	return c, err
}

func (t twilio) calledURL(r Request) string {
	if t != "" {
		if r.Query != "" && !strings.Contains(string(t), "?") {
			return string(t) + "?" + r.Query
		}
		return string(t)
	}
	scheme, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Proto"), ",")
	if scheme = strings.ToLower(strings.TrimSpace(scheme)); scheme != "http" && scheme != "https" {
		scheme = "http"
		if r.Secure {
			scheme = "https"
		}
	}
	return scheme + "://" + r.Host + r.Target
}

// togglePort removes a URL's port, or adds that of its scheme: Twilio may sign either spelling.
func togglePort(called string) string {
	u, err := url.Parse(called)
	if err != nil {
		return called
	}
	port := ":80"
	if u.Scheme == "https" {
		port = ":443"
	}
	if u.Port() == "" {
		return strings.Replace(called, u.Host, u.Host+port, 1)
	}
	return strings.Replace(called, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
}

func checkDigest(body []byte, digest string) error {
	if sum := sha256.Sum256(body); !strings.EqualFold(hex.EncodeToString(sum[:]), digest) {
		return errors.New("bodySHA256 is not that of the body")
	}
	return nil
}

func sortedForm(body []byte) (signed []byte, _ error) {
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, errors.New("the form is malformed")
	}
	for _, name := range slices.Sorted(maps.Keys(form)) {
		slices.Sort(form[name])
		for _, text := range slices.Compact(form[name]) {
			signed = append(append(signed, name...), text...)
		}
	}
	return signed, nil
}

func noBody(body []byte) ([]byte, error) {
	if len(body) > 0 {
		return nil, errors.New("the body is not signed: it is no form, and the URL has no bodySHA256")
	}
	return nil, nil
}
