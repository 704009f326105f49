package check

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/records"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) table(t *settings.Table) {
	if c.Of(t).Misspelt {
		return
	}
	c.ExactlyOne(t, &t.File, &t.SQL, `"file" or "sql"`)
	switch {
	case c.Has(&t.File) && !c.Has(&t.SQL):
		c.Needs(t, &t.Key, "a table in a file", "key")
		c.Refuse("is for a table with sql", &t.URL, &t.Cache, &t.Timeout)
		if t.IsJSON() {
			c.Refuse("is not for a JSON file", &t.CSV)
		}
		if c.Known(&t.CSV.Delimiter) {
			if _, err := records.Delimiter(t.CSV.Delimiter); err != nil {
				c.Errorf(&t.CSV.Delimiter, "delimiter %v", err)
			}
		}
	case c.Has(&t.SQL) && !c.Has(&t.File):
		c.Needs(t, &t.URL, "a table with sql", "url")
		c.Refuse("is for a table in a file", &t.Key, &t.Format, &t.CSV)
		if n, ok := c.Statement(&t.SQL); ok && n != 1 {
			c.Errorf(&t.SQL, "sql must have the key as $1, and no other parameter").Helpf("write it as in: select * from plans where id = $1")
		}
	}
	looksUp := func(o *spec.Origin) bool { return o.Key.Is == "table" && o.Text == t.Name }
	if t.Name != "" && !slices.ContainsFunc(c.Origins, looksUp) {
		c.Warnf(&t.Name, "no lookup or per uses it")
	}
}

// into checks the path at which a step adds to the body.
func (c *checker) into(path *string) {
	if *path != "" && slices.Contains(strings.Split(*path, "."), "") {
		c.Errorf(path, "into has an empty key").Helpf("write keys joined by dots, as in meta.customer")
	}
}
