package modeltest

// An Env is what a provider's constructor takes, backed by a map.
type Env struct {
	Vars map[string]string
	// Lacks holds what was reported as missing.
	Lacks []string
}

// Key returns the first of names that is set.
func (e *Env) Key(names ...string) string {
	for _, name := range names {
		if key := e.Vars[name]; key != "" {
			return key
		}
	}
	return ""
}

// Lookup returns a variable.
func (e *Env) Lookup(name string) string { return e.Vars[name] }

// Missing adds to Lacks.
func (e *Env) Missing(what string) { e.Lacks = append(e.Lacks, what) }
