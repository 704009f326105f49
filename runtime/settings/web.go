package settings

// WebListen is a source that takes WebSockets, or event streams that are posted to it.
type WebListen struct {
	// The address to serve on. It can be shared with http, ws and sse on other paths.
	Listen string `key:"listen,required" is:"address"`
	// The request path. A path that ends in / also matches every path below it.
	Path string `key:"path" is:"path" default:"/"`
	// Serve TLS.
	TLS *TLS `key:"tls,wired"`
	// Who may connect. Signatures do not apply.
	Auth *Auth `key:"auth,wired"`
}

// WebClient holds the keys of a client that connects with one HTTP request.
type WebClient struct {
	// The headers of the request that opens the connection.
	Headers Map[string] `key:"headers" is:"header"`
	// How to verify the server, and a certificate to present.
	TLS *TLS `key:"tls"`
}

// WSSubscribe is a source that reads a WebSocket.
type WSSubscribe struct {
	// The server.
	URL string `key:"url,required" is:"url ws wss"`
	// Servers to try in turn when a connection fails.
	FailoverURLs []string `key:"failover_urls" is:"url ws wss"`
	// Text messages to send, in order, each time that a connection opens, such as a request to subscribe.
	OnConnect []string `key:"on_connect"`
	// How to connect again.
	Reconnect Reconnect `key:"reconnect"`
	WebClient
}

// SSESubscribe is a source that reads an event stream.
type SSESubscribe struct {
	// The stream.
	URL string `key:"url,required" is:"url http https"`
	// Streams to try in turn when a connection fails.
	FailoverURLs []string `key:"failover_urls" is:"url http https"`
	// How to connect again.
	Reconnect Reconnect `key:"reconnect"`
	WebClient
}

// WS is a destination that writes each body to a WebSocket.
type WS struct {
	// The server.
	URL string `key:"url,required" is:"url ws wss"`
	// The type of WebSocket message to send.
	Frame string `key:"frame" enum:"text binary" default:"text"`
	// What to send in place of the message's body.
	Body Template `key:"body" is:"body"`
	WebClient
}

// SSE is a destination that serves its messages as an event stream.
type SSE struct {
	WebListen
	// The name of each event. Default: the message's subject.
	Event Template `key:"event"`
	// How many events are kept for clients that resume with Last-Event-ID.
	Replay int `key:"replay" default:"1000"`
	// The origins of the web pages that may subscribe, such as https://app.example.com, or "*" for any. Default:
	// only the stream's own origin.
	AllowOrigins []string `key:"allow_origins"`
	// What to send in place of the message's body.
	Body Template `key:"body" is:"body"`
}

func (WebListen) driver()    {}
func (WSSubscribe) driver()  {}
func (SSESubscribe) driver() {}
func (WS) driver()           {}
