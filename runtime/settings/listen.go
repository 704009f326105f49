package settings

// HTTPListen is a source that takes requests.
type HTTPListen struct {
	// The address to serve on. Sources can share one if their paths differ.
	Listen string `key:"listen,required" is:"address"`
	// The request path. One that ends in / also takes all below it.
	Path string `key:"path" is:"path" default:"/"`
	// The methods accepted.
	Methods []string `key:"methods" is:"token" default:"POST PUT"`
	// Serve HTTPS, and with client_ca_file, demand a certificate of callers.
	TLS *TLS `key:"tls,wired"`
	// What a caller must prove.
	Auth *Auth `key:"auth,wired"`
	// Rules that answer requests. The first whose when holds is used.
	Reply []Reply `key:"reply,wired"`
}

// Reply is a rule by which a listener answers a request itself.
type Reply struct {
	// Which requests it answers. One that fails counts as false. Default: all.
	When CEL `key:"when,wired"`
	// The status of the answer.
	Status int `key:"status,fixed" min:"200" max:"599" default:"200"`
	// The body of the answer.
	Body Template `key:"body" is:"body"`
	// The type of that body, which decides how values are escaped in it. Default: plain text.
	ContentType string `key:"content_type,fixed"`
	// The headers of the answer.
	Headers Map[Template] `key:"headers" is:"header"`
	// The request is also a message, and this answer replaces only one of success.
	Deliver bool `key:"deliver,fixed"`
	// The rule is tried before the method and the signature are checked.
	Unsigned bool `key:"unsigned,fixed"`
}

func (HTTPListen) driver() {}
