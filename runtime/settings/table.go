package settings

import (
	"strings"
	"time"
)

// A Table holds rows that the transform lookup finds by a key. It has either file and key, or url and sql.
type Table struct {
	// The name that lookup and per.table know it by.
	Name string `key:"name,required,fixed" is:"name"`
	// A CSV or JSON file, which is read at start and on reload. It is not built into the relay.
	File string `key:"file"`
	// The column of the file by which rows are found. No two rows may have the same value.
	Key string `key:"key"`
	// What the file holds. Default: json if its name ends in .json, .jsonl or .ndjson, and otherwise csv.
	Format string `key:"format" enum:"csv json"`
	// How a CSV file is read.
	CSV CSV `key:"csv"`
	// The PostgreSQL server, as postgres://USER:PASSWORD@HOST/DATABASE.
	URL string `key:"url" is:"url postgres postgresql"`
	// A query that gives at most one row for the key $1.
	SQL string `key:"sql"`
	// How long a row that the query has found is kept in memory. By default, every lookup runs the query.
	Cache time.Duration `key:"cache"`
	// The time allowed for the query.
	Timeout time.Duration `key:"timeout" default:"5s"`
}

// Lookup puts a row of a table into a body that is a JSON object.
type Lookup struct {
	// The name of the table.
	Table string `key:"table,required,fixed" is:"table"`
	// The key of the row.
	Key Template `key:"key,required" is:"key"`
	// The field of the body that gets the row, such as customer or order.customer.
	Into string `key:"into,required,fixed"`
	// Whether a key with no row fails the step, leaves the body as it is, or drops the message.
	OnMissing string `key:"on_missing" enum:"fail skip drop" default:"fail"`
}

// IsJSON reports whether the table's file is read as JSON.
func (t Table) IsJSON() bool {
	name := strings.ToLower(t.File)
	named := strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".jsonl") || strings.HasSuffix(name, ".ndjson")
	return t.Format == "json" || t.Format == "" && named
}
