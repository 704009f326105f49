package plan

// journal links only the database that the spec names.
func (p *planner) journal() Node {
	j := p.Spec.Journal
	if j == nil {
		return nil
	}
	var database Name
	if p.Spec.Has(&j.URL) {
		database = p.link("journal/postgres", "Database", &j.URL, "github.com/jackc/pgx/v5")
	} else {
		database = p.link("journal/sqlite", "Database", &j.Path, "modernc.org/sqlite")
	}
	return call(runtime("relay", "Journal"), p.feature("journal", j, call(database)), Const{p.Spec.DeadLetter == nil})
}
