package cli

import "strings"

// Line is [Text] on one line, with each run of white space as one space.
func Line(text string) string { return Text(strings.Join(strings.Fields(text), " "), "") }
