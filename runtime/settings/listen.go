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
}

func (HTTPListen) driver() {}
