package catalog

import (
	"regexp"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const websocket = "net/http github.com/coder/websocket"

// The drivers of WebSockets and event streams.
var (
	webSources = Table{
		{
			Type: "ws", Mode: "listen", Settings: keys[settings.WebListen](),
			Package: "ws", Constructor: "Listen", Library: websocket,
			Check: checks((*Checker).webListen), Arguments: typed(webListenArguments),
		},
		{
			Type: "ws", Mode: "subscribe", Settings: keys[settings.WSSubscribe](),
			Package: "ws", Constructor: "Subscribe", Library: websocket,
			Check: checks((*Checker).wsSubscribe),
		},
		{
			Type: "wss", Mode: "listen", Settings: keys[settings.WebListen](),
			Package: "ws", Constructor: "Listen", Library: websocket,
			Check: checks((*Checker).webListen), Arguments: typed(webListenArguments),
		},
		{
			Type: "wss", Mode: "subscribe", Settings: keys[settings.WSSubscribe](),
			Package: "ws", Constructor: "Subscribe", Library: websocket,
			Check: checks((*Checker).wsSubscribe),
		},
		{
			Type: "sse", Mode: "listen", Settings: keys[settings.WebListen](),
			Package: "sse", Constructor: "Listen", Library: "net/http",
			Check: checks((*Checker).webListen), Arguments: typed(webListenArguments),
		},
		{
			Type: "sse", Mode: "subscribe", Settings: keys[settings.SSESubscribe](),
			Package: "sse", Constructor: "Subscribe", Library: "net/http",
			Check: checks((*Checker).sseSubscribe),
		},
	}
	webDestinations = Table{
		{
			Type: "ws", Settings: keys[settings.WS](),
			Package: "ws", Constructor: "New", Library: websocket,
			Check:        checks((*Checker).ws),
			OncePerBatch: everyKey, Unconfirmed: neverConfirmed,
		},
		{
			Type: "wss", Settings: keys[settings.WS](),
			Package: "ws", Constructor: "New", Library: websocket,
			Check:        checks((*Checker).ws),
			OncePerBatch: everyKey, Unconfirmed: neverConfirmed,
		},
		{
			Type: "sse", Settings: keys[settings.SSE](),
			Package: "sse", Constructor: "New", Library: "net/http",
			Check: checks((*Checker).sse), Arguments: typed(sseArguments),
			OncePerBatch: everyKey, Unconfirmed: neverConfirmed,
		},
	}
)

func webListenArguments(k *settings.WebListen) []Argument { return guards(k.TLS, k.Auth) }
func sseArguments(k *settings.SSE) []Argument             { return guards(k.TLS, k.Auth) }

func (c *Checker) webListen(k *settings.WebListen) {
	s := c.sourceOf(k)
	c.tlsServer(s, &k.TLS, s.Type == "wss")
	c.unsigned(k.Auth)
}

func (c *Checker) wsSubscribe(k *settings.WSSubscribe)   { c.tlsClient(k.TLS) }
func (c *Checker) sseSubscribe(k *settings.SSESubscribe) { c.tlsClient(k.TLS) }
func (c *Checker) ws(k *settings.WS)                     { c.tlsClient(k.TLS) }

func (c *Checker) sse(k *settings.SSE) {
	c.unsigned(k.Auth)
	c.tlsServer(new(settings.Source), &k.TLS, false)
	c.origins(k.AllowOrigins)
}

var origin = regexp.MustCompile(`^(\*|[a-zA-Z][a-zA-Z0-9+.-]*://[^/?#*\s]+/?)$`)

func (c *Checker) origins(allowed []string) {
	for i, text := range allowed {
		if o := c.Of(&allowed[i]); o != nil && !o.Invalid && o.Uses == nil && !origin.MatchString(text) {
			o.Errorf(c.Diags, "allow_origins takes a scheme and a host, with no path or pattern").Helpf(`write it as in https://app.example.com, or "*" for any page`)
		}
	}
}
