package host

// State is how a relay is doing, as /readyz shows it. Its texts hold no secret.
type State struct {
	Ready        bool               `json:"ready"`
	Destinations []DestinationState `json:"destinations"`
	// Stores and Sources map names to "ok" or an error.
	Stores  map[string]string `json:"stores"`
	Sources map[string]string `json:"sources,omitempty"`
	// ListenersUp is for /debug/state. A listener that fails stops the relay.
	ListenersUp bool `json:"-"`
	// Models says why an ai router has no model that answers.
	Models string `json:"models,omitempty"`
}

// DestinationState is the part of [State] about one destination.
type DestinationState struct {
	Name     string        `json:"name"`
	Required bool          `json:"required"`
	Up       bool          `json:"up"`
	Members  []MemberState `json:"members"`
}

// MemberState is the part of [State] about one endpoint.
type MemberState struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	Breaker string `json:"breaker"`
}
