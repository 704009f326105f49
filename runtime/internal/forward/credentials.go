package forward

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A CredentialFilter takes from a listener's requests the credentials that nothing
// in the spec reads, so that they are never stored. It is safe for concurrent use.
type CredentialFilter struct {
	kept    settings.KeptCredentials
	dropped notices
}

// NewCredentialFilter returns the one for a source.
func NewCredentialFilter(h *host.Host, s *settings.Source) *CredentialFilter {
	c := &CredentialFilter{kept: s.Kept}
	c.dropped.open(h, "a caller's credential is kept back; list it in a destination's forward_headers to pass it on")
	return c
}

// Header returns the fields of a request that belong in its message, marked as the caller's. It reuses header.
func (c *CredentialFilter) Header(header message.Header) message.Header {
	header = driver.Received(header)
	for i, f := range header {
		if f.Name == "Referer" {
			header[i].Value = withoutCredentialParameters(f.Value)
		}
	}
	return slices.DeleteFunc(header, func(f message.Field) bool {
		if hop.KindOf(f.Name) != hop.Credential || hop.Matches(c.kept.Headers, f.Name) {
			return false
		}
		c.dropped.note(f.Name)
		return true
	})
}

// withoutCredentialParameters returns the URL of a page, less the credentials in its query.
func withoutCredentialParameters(url string) string {
	page, query, ok := strings.Cut(url, "?")
	if !ok {
		return url
	}
	return page + "?" + hop.WithoutCredentials(query, func(string) bool { return false })
}

// Query returns what a message keeps of a request's query.
func (c *CredentialFilter) Query(query string) string {
	if query == "" || c.kept.Query {
		return query
	}
	return hop.WithoutCredentials(query, func(name string) bool { return slices.Contains(c.kept.Parameters, name) })
}
