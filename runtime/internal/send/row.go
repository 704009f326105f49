package send

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	// shortestHidden spares a row's short texts, which are common words more often than secrets.
	shortestHidden = 12
	// loggedBytes is more of an answer than any log keeps.
	loggedBytes = 4096
)

// replyWithoutRow returns the reply of an attempt, for its log. The item keeps its own, which a caller may get.
func replyWithoutRow(it *Item) *driver.Reply {
	reply, row := it.Reply, it.sent.Row
	if row == nil || reply == nil || len(reply.Body) == 0 {
		return reply
	}
	body := hideRow(string(reply.Body[:min(len(reply.Body), loggedBytes)]), *row)
	return &driver.Reply{Status: reply.Status, Body: []byte(body)}
}

// withoutRow returns an error that quotes none of the row's longer texts, such as a URL with a token in it.
func withoutRow(err error, row value.Value) error {
	failure := *driver.Classify(err)
	own := [...]string{failure.Err.Error(), secret.DetailOf(failure.Err), failure.Detail}
	shown := own
	for i, text := range own {
		shown[i] = hideRow(text, row)
	}
	if shown == own {
		return err
	}
	failure.Err = hidden{secret.NewDetailed(shown[0], shown[1]), failure.Err}
	failure.Detail = shown[2]
	return &failure
}

// hideRow puts the name of a column in place of each quotation of it.
func hideRow(text string, row value.Value) string {
	type quotation struct{ text, column string }
	var found []quotation
	for column, v := range row.All() {
		for _, part := range quotable(v.Text()) {
			if len(part) >= shortestHidden && strings.Contains(text, part) {
				found = append(found, quotation{part, column})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b quotation) int { return cmp.Compare(len(b.text), len(a.text)) })
	for _, q := range found {
		text = strings.ReplaceAll(text, q.text, "[row."+q.column+"]")
	}
	return text
}

// quotable returns text and, if it is a URL, the parts that a server may repeat, as in "Cannot POST /hooks/TOKEN".
func quotable(text string) []string {
	parts := []string{text}
	if !strings.Contains(text, "://") {
		return parts
	}
	u, err := url.Parse(text)
	if err != nil {
		return parts
	}
	password, _ := u.User.Password()
	parts = append(parts, u.RequestURI(), u.EscapedPath(), u.Path, u.User.Username(), password)
	parts = append(parts, strings.FieldsFunc(u.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) })...)
	parts = append(parts, strings.Split(u.Path, "/")...)
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	return parts
}

// hidden has another text than its cause, and is still of its kind.
type hidden struct {
	error
	cause error
}

func (e hidden) Unwrap() error        { return e.error }
func (e hidden) Is(target error) bool { return errors.Is(e.cause, target) }
