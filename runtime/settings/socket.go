package settings

// Framing says where a message ends on a socket.
type Framing struct {
	// How messages are separated: each is a line, or comes after a prefix with its length, or is a whole connection
	// or datagram.
	Frame string `key:"frame" enum:"newline length raw" default:"newline"`
	// With frame: length, the size of the big-endian prefix: 1, 2, 4 or 8.
	LengthBytes int `key:"length_bytes" max:"8" default:"4"`
}

// SocketListen is a source that takes tcp connections or udp datagrams.
type SocketListen struct {
	// The address to serve on.
	Listen string `key:"listen,required" is:"address"`
	Framing
	// Serve TLS, or on udp, DTLS.
	TLS *TLS `key:"tls,wired"`
	// Who may send. Only ip_allow applies.
	Auth *Auth `key:"auth,wired"`
}

// SocketOutput holds the keys that tcp and udp destinations share.
type SocketOutput struct {
	Framing
	// What to send in place of the message's body.
	Body Template `key:"body" is:"body"`
	// Connect with TLS, or on udp, DTLS.
	TLS *TLS `key:"tls"`
}

// TCP is a destination that writes to a connection.
type TCP struct {
	// Where to send, as SCHEME://HOST:PORT.
	URL string `key:"url,required" is:"url tcp tls"`
	SocketOutput
}

// UDP is a destination that sends each message as a datagram.
type UDP struct {
	// Where to send, as SCHEME://HOST:PORT.
	URL string `key:"url,required" is:"url udp dtls"`
	SocketOutput
}

func (SocketListen) driver() {}
func (TCP) driver()          {}
func (UDP) driver()          {}
