package workbench

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/table"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// givenRows are the rows that a test gives its tables, by name and then by key.
type givenRows map[string]map[string]json.RawMessage

func tablesOf(c *relay.Config) (tables []*table.Table) {
	for _, t := range c.Tables {
		tables = append(tables, t.(*table.Table))
	}
	return tables
}

// standInRows take the place of a table's file or database. They return a row as JSON, or nil.
type standInRows func(key string) ([]byte, error)

func (s standInRows) load(settings.Table) (table.Rows, error) { return s, nil }
func (standInRows) Close()                                    {}

func (s standInRows) Find(_ context.Context, key string) (value.Value, bool, error) {
	text, err := s(key)
	row, found := value.Parse(string(text))
	return row, found, err
}

var emptyRows = standInRows(func(string) ([]byte, error) { return []byte("{}"), nil })

// noTables is a change for commands that run no transform, so that they need no table's file.
func noTables(c *relay.Config) {
	c.Tables = append([]relay.Table(nil), c.Tables...)
	for i, t := range tablesOf(c) {
		c.Tables[i] = &table.Table{Settings: t.Settings, Load: emptyRows.load}
	}
}

// noQueries is a change by which a table in a database has an empty row for every key.
func noQueries(c *relay.Config) {
	for _, t := range tablesOf(c) {
		if t.Settings.SQL != "" {
			t.Load = emptyRows.load
		}
	}
}

// tables is a change that gives each table the test's rows. A file that the test does not replace is looked for beside the test first.
func (t *trial) tables(c *relay.Config) {
	for _, each := range tablesOf(c) {
		s := &each.Settings
		if rows, given := t.Tables[s.Name]; given {
			each.Load = standInRows(func(key string) ([]byte, error) { return rows[key], nil }).load
		} else if s.SQL != "" {
			each.Load = standInRows(func(key string) ([]byte, error) {
				t.failf(t.at, "lookup asked the table %s for %q; add tables: {%[1]s: {KEY: ROW}}", s.Name, key)
				return nil, errors.New("the test has no rows")
			}).load
		} else if beside := filepath.Join(filepath.Dir(t.path), s.File); !filepath.IsAbs(s.File) {
			if _, err := os.Stat(beside); err == nil {
				s.File = beside
			}
		}
	}
}

// checkTable reads a table's file, or has its database prepare the query.
func checkTable(ctx context.Context, t *table.Table) (string, error) {
	rows, err := t.Load(t.Settings.WithDefaults())
	if err != nil {
		return "", err
	}
	defer rows.Close()
	if checker, ok := rows.(driver.Checker); ok {
		return "passes its check", checker.Check(ctx, "")
	}
	return "can be read", nil
}
