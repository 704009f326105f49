package settings

// TLS secures a connection. Its files are read at start and on reload.
type TLS struct {
	// Use TLS. Any other key here implies it.
	Enabled *bool `key:"enabled"`
	// The certificate to present, in PEM.
	CertFile string `key:"cert_file"`
	// Its private key.
	KeyFile string `key:"key_file"`
	// For a client: a PEM file of the certificate authorities to trust, in place of the system's.
	CAFile string `key:"ca_file"`
	// For a listener: a PEM file of certificate authorities. Each caller must present a certificate from one of
	// them.
	ClientCAFile string `key:"client_ca_file" is:"credential"`
	// For a client: the name to expect in the server's certificate. Default: the host that it connects to.
	ServerName string `key:"server_name"`
	// For a client: accept any certificate. Use it only in development.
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
