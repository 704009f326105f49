package settings

// KeptCredentials is no key. The compiler works out from the spec which of a
// caller's credentials a listener must keep in the message.
type KeptCredentials struct {
	// Headers are names and globs.
	Headers []string
	// Query is set if an expression reads the query.
	Query bool
	// Parameters are those of the query that expressions name.
	Parameters []string
}

// HeaderUse is no key. It is what the compiler knows about the headers that a destination is given.
type HeaderUse struct {
	// Reads and Parameters are the headers and query parameters that the destination's own templates name.
	Reads, Parameters []string
	// Sets are the headers that steps set on the way, of those that might otherwise be left out.
	Sets []string
	// Requests is set for a group with an http or grpc member.
	Requests bool
	// Credentials is set if requests carry credentials of the relay.
	Credentials bool
}
