package httpclient

import (
	"errors"
	"net/url"
	"slices"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A Request is ready for the wire, but for its length. Unlike a message, it owns its header.
type Request struct {
	Method string
	URL    *url.URL
	// Target is the text that URL was read from.
	Target string
	Header message.Header
	Body   []byte
	// Limit is the size of the largest answer, or 0 if its body is not wanted.
	Limit int
	// Room, if set, bounds the memory of large answers.
	Room driver.BodySpace
	// Message is what it was made for. A poll has none.
	Message *message.Message
}

var requests = sync.Pool{New: func() any { return new(Request) }}

// Release lets a later request use the memory of r.
func (r *Request) Release() {
	clear(r.Header)
	*r = Request{Header: r.Header[:0]}
	requests.Put(r)
}

// Request makes the request for m. It copies header, whose fields must be valid, and sets the spec's on top.
func (c *Client) Request(m *message.Message, header message.Header, body []byte) (r *Request, err error) {
	r = requests.Get().(*Request)
	*r = Request{Method: c.method, URL: c.url, Target: c.target.Text, Header: append(r.Header, header...), Body: body, Message: m}
	if r.URL == nil {
		if r.Target, err = c.target.Render(m); err != nil {
			return nil, driver.TemplateError("url", err)
		}
		if r.URL, err = ParseURL(r.Target, c.secrets); err != nil {
			return nil, driver.Fail(driver.Permanent, err)
		}
	}
	if user := r.URL.User; user != nil {
		r.Set("Authorization", "Basic "+BasicCredentials(user))
	}
	for _, header := range c.headers {
		text, err := header.Value.Render(m)
		if err == nil && (!message.ValidName(header.Name) || !driver.ValidValue(text)) {
			err = errors.New("it holds a character that HTTP does not allow")
		}
		if err != nil {
			return nil, driver.TemplateError("header "+header.Name, err)
		}
		r.Set(header.Name, text)
	}
	if _, ok := r.Header.Lookup("User-Agent"); !ok {
		r.Set("User-Agent", UserAgent)
	}
	return r, nil
}

// UserAgent is sent unless the message or the spec names another.
const UserAgent = "hikyaku"

// OnlyReads reports whether the method is GET or HEAD.
func (r *Request) OnlyReads() bool {
	return r.Method == "GET" || r.Method == "HEAD" //nolint:usestdlibvars // only an engine may link net/http
}

// remove removes the header with a canonical name.
func (r *Request) remove(name string) {
	r.Header = slices.DeleteFunc(r.Header, func(f message.Field) bool { return f.Name == name })
}

// Set gives the header with a canonical name one value.
func (r *Request) Set(name, text string) {
	r.remove(name)
	r.Header = append(r.Header, message.Field{Name: name, Value: text})
}
