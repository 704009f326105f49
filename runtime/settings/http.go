package settings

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

// HTTPPoll is a source that fetches a URL at intervals.
type HTTPPoll struct {
	// What to fetch.
	URL string `key:"url,required" is:"url http https"`
}

func (HTTP) driver()     {}
func (HTTPPoll) driver() {}
