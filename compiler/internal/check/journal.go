package check

import "github.com/hikyakuc/hikyakuc/runtime/settings"

func (c *checker) journal(j *settings.Journal) {
	switch {
	case c.Has(&j.Path) && c.Has(&j.URL):
		c.Errorf(&j.URL, "it takes path or url, not both").Help = "path is a SQLite file for one replica; url is a PostgreSQL database for several"
	case !c.Has(&j.Path) && !c.Has(&j.URL) && !c.Of(&c.Journal).Misspelt:
		c.Errorf(&c.Journal, "it needs path or url").Help = "path is a SQLite file for one replica; url is a PostgreSQL database for several"
	}
}
