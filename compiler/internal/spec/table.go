package spec

import "github.com/hikyakuc/hikyakuc/runtime/settings"

// QueryOf returns the table of l if that is in a database. l may be nil.
func (s *Spec) QueryOf(l *settings.Lookup) *settings.Table {
	for i := range s.Tables {
		if t := &s.Tables[i]; l != nil && t.Name == l.Table && s.Has(&t.SQL) {
			return t
		}
	}
	return nil
}
