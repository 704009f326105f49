package httpclient

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"unicode"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

// shortestToken is the length from which a piece of a URL may be a credential.
const shortestToken = 8

// ParseURL returns text as it can go on the wire. A # in a secret is part of
// the secret, and starts no fragment.
func ParseURL(text string, secrets *secret.Masker) (*url.URL, error) {
	if strings.Contains(text, "#") && !strings.Contains(secrets.Mask(text), "#") {
		text = strings.ReplaceAll(text, "#", "%23")
	}
	u, err := url.Parse(text)
	if err != nil || !fetchable(u) {
		return nil, errors.New("url is not a valid http or https URL")
	}
	var query strings.Builder // net/url escapes a path, but sends a query as written
	for i := range len(u.RawQuery) {
		if c := u.RawQuery[i : i+1]; c[0] == ' ' || c[0] > unicode.MaxASCII {
			query.WriteString(url.PathEscape(c))
		} else {
			query.WriteString(c)
		}
	}
	u.RawQuery = query.String()
	return u, nil
}

func fetchable(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// PublicURL returns text without its secrets, user, query and fragment.
func PublicURL(text string, secrets *secret.Masker) string {
	text = secrets.Mask(text)
	if i := strings.IndexAny(text, "?#"); i >= 0 {
		text = text[:i]
	}
	scheme, rest, _ := strings.Cut(text, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if i := strings.LastIndexByte(authority, '@'); i >= 0 {
		return scheme + "://" + rest[i+1:]
	}
	return text
}

// BasicCredentials returns what follows "Basic " in an Authorization header.
func BasicCredentials(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

// hideURL teaches m the pieces of u that a receiver may quote in its answer. The
// relay knows a secret only whole, and a receiver never sees a whole URL.
func hideURL(m *secret.Masker, u *url.URL) {
	if password, ok := u.User.Password(); ok {
		m.Add("url", password)
		m.Add("url", BasicCredentials(u.User))
	}
	query, _ := url.QueryUnescape(u.RawQuery) // if it cannot be decoded, it is quoted as it is
	for _, part := range []string{u.EscapedPath(), u.Path, u.RawQuery, query} {
		m.Add("url", part)
		for piece := range strings.FieldsFuncSeq(part, func(r rune) bool { return r == '/' || r == '&' || r == '=' }) {
			if len(piece) >= shortestToken {
				m.Add("url", piece)
			}
		}
	}
}
