package settings

// TLS secures a connection. Its files are read at start and on reload.
type TLS struct {
	// Use TLS. Any other key here implies it.
	Enabled *bool `key:"enabled"`
	// The certificate to present, in PEM.
	CertFile string `key:"cert_file"`
	// Its private key.
	KeyFile string `key:"key_file"`
	// A client's: the authorities to trust, in place of the system's.
	CAFile string `key:"ca_file"`
	// A listener's: demand a client certificate from one of these authorities.
	ClientCAFile string `key:"client_ca_file" is:"credential"`
	// A client's: the name to expect, if not the host's.
	ServerName string `key:"server_name"`
	// A client's: accept any certificate. For development only.
	InsecureSkipVerify bool `key:"insecure_skip_verify"`
}

// On reports whether t asks for TLS.
func (t *TLS) On() bool {
	if t == nil {
		return false
	}
	others := *t
	others.Enabled = nil
	return others != TLS{} || t.Enabled != nil && *t.Enabled
}
