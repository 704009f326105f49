package settings

// CSV says how a text of separated values is read.
type CSV struct {
	// The character between fields. By default it is the one that a sep= line names, or whichever of comma, semicolon and tab the header uses.
	Delimiter string `key:"delimiter"`
	// The names of the columns, for a text that has no header.
	Columns []string `key:"columns"`
	// How many lines to skip at the top, such as a title above the header.
	SkipRows int `key:"skip_rows" min:"0"`
}
