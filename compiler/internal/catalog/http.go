package catalog

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	httpSources = Table{
		{
			Type: "http", Mode: "listen", Settings: keys[settings.HTTPListen](),
			Package: "httpin", Constructor: "Listen", Library: "net/http",
			Check: checks((*Checker).httpListen), Arguments: typed(httpListenArguments),
			Answers: true, Acks: always,
		},
		{
			Type: "http", Mode: "poll", Settings: keys[settings.HTTPPoll](),
			Package: "httppoll", Constructor: "New", Library: "net/http",
			Check: checks((*Checker).httpPoll), Arguments: typed(httpPollArguments),
		},
		{
			Type: "https", Mode: "listen", Settings: keys[settings.HTTPListen](),
			Package: "httpin", Constructor: "Listen", Library: "net/http",
			Check: checks((*Checker).httpListen), Arguments: typed(httpListenArguments),
			Answers: true, Acks: always,
		},
		{
			Type: "https", Mode: "poll", Settings: keys[settings.HTTPPoll](),
			Package: "httppoll", Constructor: "New", Library: "net/http",
			Check: checks((*Checker).httpPoll), Arguments: typed(httpPollArguments),
		},
	}
	httpDestinations = Table{
		{
			Type: "http", Settings: keys[settings.HTTP](),
			Package: "httpout", Constructor: "New", Library: "net/http",
			Check: checks((*Checker).http), Arguments: typed(httpArguments),
			OncePerBatch: everyKey, SendsRequests: true,
		},
		{
			Type: "https", Settings: keys[settings.HTTP](),
			Package: "httpout", Constructor: "New", Library: "net/http",
			Check: checks((*Checker).http), Arguments: typed(httpArguments),
			OncePerBatch: everyKey, SendsRequests: true,
		},
	}
)

func httpListenArguments(k *settings.HTTPListen) []Argument {
	return append(guards(k.TLS, k.Auth), Replies{k})
}

func httpPollArguments(k *settings.HTTPPoll) []Argument {
	return append([]Argument{Splitter{&k.Split, &k.CSV}}, credentialOptions(k.TLS, k.OAuth2)...)
}

// httpArguments returns options in the order that a request passes them, so a signature covers the compressed bytes.
func httpArguments(k *settings.HTTP) []Argument {
	options := []Argument{EgressGuard{&k.URL}}
	if k.Compression == "gzip" {
		options = append(options, Option{Package: "outbound", Func: "Gzip", Cause: &k.Compression})
	}
	options = append(options, credentialOptions(k.TLS, k.OAuth2)...)
	if k.Sign != nil {
		options = append(options, option("outbound", "Sign", k.Sign))
	}
	return options
}

func credentialOptions(tls *settings.TLS, oauth2 *settings.OAuth2) (options []Argument) {
	if tls != nil {
		options = append(options, option("outbound", "TLS", tls))
	}
	if oauth2 != nil {
		options = append(options, option("outbound", "OAuth2", oauth2))
	}
	return options
}

func (c *Checker) httpListen(k *settings.HTTPListen) {
	s := c.sourceOf(k)
	c.tlsServer(s, &k.TLS, s.Type == "https")
	c.replies(k.Reply)
	if k.Auth != nil && k.Auth.Webhook != nil {
		c.verifyToken(s, k)
	}
}

func (c *Checker) httpPoll(k *settings.HTTPPoll) {
	c.credentials(k.URL, &k.TLS, k.OAuth2, headerNamed(k.Headers, "Authorization"))
	for i := range k.Headers {
		c.LiteralHeader(c.Of(&k.Headers[i].Value))
	}
}

func (c *Checker) http(k *settings.HTTP) {
	c.credentials(k.URL.Text, &k.TLS, k.OAuth2, headerNamed(k.Headers, "Authorization"))
	if name := headerNamed(k.Headers, "Content-Encoding"); name != nil && k.Compression == "gzip" {
		c.Errorf(name, "Content-Encoding cannot be set beside compression, which sets it")
	}
	c.URLParameter(&k.URL)
	if headerNamed(k.Headers, "Content-Type") == nil {
		c.LoneFormPair(&k.Body, "the header Content-Type")
	}
}

// headerNamed returns the name of the entry that sets a header, or nil.
func headerNamed[T any](headers settings.Map[T], name string) *string {
	for i := range headers {
		if strings.EqualFold(headers[i].Name, name) {
			return &headers[i].Name
		}
	}
	return nil
}

func (c *Checker) credentials(target string, tls **settings.TLS, oauth2 *settings.OAuth2, authorization *string) {
	c.tlsClient(*tls)
	if strings.HasPrefix(target, "http://") && (oauth2 == nil || strings.HasPrefix(oauth2.TokenURL, "http://")) && (*tls).On() {
		c.Refuse("would not be used, as the url starts with http://", tls)
	}
	if oauth2 != nil && authorization != nil {
		c.Errorf(authorization, "Authorization cannot be set beside oauth2, which sets it")
	}
}
