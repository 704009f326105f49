package settings

// HTTPListen is a source that takes requests.
type HTTPListen struct {
	// The address to serve on. Sources can share one if their paths differ.
	Listen string `key:"listen,required" is:"address"`
	// The request path. A path that ends in / also matches every path below it.
	Path string `key:"path" is:"path" default:"/"`
	// The methods accepted.
	Methods []string `key:"methods" is:"token" default:"POST PUT"`
	// Serve HTTPS, and with client_ca_file, demand a certificate of callers.
	TLS *TLS `key:"tls,wired"`
	// Who may call: the token, signature or address that a request must have.
	Auth *Auth `key:"auth,wired"`
	// Rules that answer requests, as for a handshake. The first rule whose condition is true is used.
	Reply []Reply `key:"reply,wired"`
}

// Reply is a rule by which a listener answers a request itself.
type Reply struct {
	// The condition for the requests that this rule answers. A condition that fails counts as false. Default: every
	// request.
	When CEL `key:"when,wired"`
	// The status of the answer.
	Status int `key:"status,fixed" min:"200" max:"599" default:"200"`
	// The body of the answer.
	Body Template `key:"body" is:"body"`
	// The type of that body, which decides how values are escaped in it. Default: plain text.
	ContentType string `key:"content_type,fixed"`
	// The headers of the answer.
	Headers Map[Template] `key:"headers" is:"header"`
	// Also make a message of the request. This answer then replaces only a 2xx, so the caller still hears of a
	// failure.
	Deliver bool `key:"deliver,fixed"`
	// The rule is tried before the method and the signature are checked.
	Unsigned bool `key:"unsigned,fixed"`
}

func (HTTPListen) driver() {}
