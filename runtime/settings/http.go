package settings

// HTTPListen is a source that takes requests.
type HTTPListen struct {
	// The address to serve on. Sources can share one if their paths differ.
	Listen string `key:"listen,required" is:"address"`
	// The request path. One that ends in / also takes all below it. Default: /.
	Path string `key:"path" is:"path"`
	// The methods accepted. Default: POST, PUT.
	Methods []string `key:"methods" is:"token"`
}

// HTTP is a destination that is sent one request for each message.
type HTTP struct {
	// Where to send it.
	URL Template `key:"url,required" is:"url http https"`
	// Default: POST.
	Method string `key:"method" is:"token"`
	// Headers to set, on top of the message's own.
	Headers Map[Template] `key:"headers" is:"header"`
	// What to send in place of the message's body.
	Body Template `key:"body" is:"body"`
}

func (HTTPListen) driver() {}
func (HTTP) driver()       {}
