package records

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// CSV is a [Reader] that gives each row as an object of strings, named by the header.
// It skips rows whose fields are all blank.
type CSV struct {
	settings settings.CSV
	input    boundedReader
	rows     *csv.Reader
	skipped  int // lines that were read before rows began
	line     int // where the last row began

	keys       []string // each column's name as JSON, with its colon; "" if it has no name
	headerLine int      // 0 if the settings name the columns
	guessed    bool     // nothing has shown what the delimiter is
	proven     bool     // a row has fitted the header

	out []byte
	err error
}

// NewCSV returns a reader of r. No record may be longer than maxBytes.
func NewCSV(r io.Reader, s settings.CSV, maxBytes int) *CSV {
	return &CSV{settings: s, input: boundedReader{r: r, limit: maxBytes}}
}

// Delimiter returns the character that the key delimiter names, or an error that completes "delimiter ...".
func Delimiter(text string) (rune, error) {
	if text == `\t` {
		return '\t', nil
	}
	c, size := utf8.DecodeRuneInString(text)
	if size != len(text) || c == utf8.RuneError || strings.ContainsRune("\x00\"\r\n", c) {
		return 0, errors.New(`must be one character, such as ";" or "\t", and no quote or line end`)
	}
	return c, nil
}

// Next implements [Reader].
func (c *CSV) Next() (json []byte, line int, err error) {
	if c.rows == nil && c.err == nil {
		c.err = c.begin()
	}
	if c.err != nil {
		return nil, c.line, c.err
	}
	fields, err := c.row()
	if err == nil {
		err = c.encode(fields)
	}
	if err == nil {
		return c.out, c.line, nil
	}
	if _, bad := errors.AsType[*BadRecord](err); !bad {
		c.err = err
	}
	return nil, c.line, err
}

// begin reads up to the end of the header.
func (c *CSV) begin() error {
	text := bufio.NewReaderSize(&c.input, bufferBytes)
	first, delimiter, err := c.firstLine(text)
	if err != nil {
		return err
	}
	if c.settings.Delimiter != "" {
		if delimiter, err = Delimiter(c.settings.Delimiter); err != nil {
			return fmt.Errorf("csv.delimiter %w", err)
		}
	}
	c.rows = csv.NewReader(io.MultiReader(bytes.NewReader(first), text))
	c.rows.Comma = cmp.Or(delimiter, likeliestDelimiter(first))
	c.guessed = delimiter == 0 && !bytes.ContainsRune(first, c.rows.Comma)
	// A header such as "a, b" shows that the space belongs to the delimiter.
	spaced := bytes.Count(first, []byte(string(c.rows.Comma)+" "))
	c.rows.TrimLeadingSpace = c.rows.Comma > ' ' && spaced > 0 && spaced == bytes.Count(first, []byte(string(c.rows.Comma)))
	c.rows.FieldsPerRecord, c.rows.ReuseRecord = -1, true
	names := c.settings.Columns
	if len(names) == 0 {
		names, err = c.row()
		if bad, ok := errors.AsType[*BadRecord](err); ok {
			return errors.New("the header on " + bad.Error())
		}
		if err != nil {
			return err
		}
		c.headerLine = c.line
	}
	return c.name(names)
}

// firstLine returns the first line that is not skipped or blank, and the delimiter that a sep= line has named.
func (c *CSV) firstLine(text *bufio.Reader) (first []byte, delimiter rune, err error) {
	for skip := c.settings.SkipRows; ; c.skipped++ {
		c.input.taken = 0
		first, err = text.ReadBytes('\n')
		c.line = c.skipped + 1
		first = value.TrimBOM(first)
		content := bytes.TrimRight(first, "\r\n")
		switch {
		case bytes.HasPrefix(first, []byte("\xff\xfe")), bytes.HasPrefix(first, []byte("\xfe\xff")):
			return nil, 0, errUTF16
		case bytes.HasPrefix(first, []byte("PK\x03\x04")):
			return nil, 0, errors.New("the input is a workbook or a zip archive; export it as CSV")
		case bytes.IndexByte(content, '\r') >= 0 && (err != nil || bytes.IndexByte(content, '"') < 0):
			return nil, 0, errors.New("the input has CR line ends; save it with LF or CRLF")
		case err != nil && (len(first) == 0 || !errors.Is(err, io.EOF)):
			return nil, 0, c.explain(err)
		}
		if named, ok := bytes.CutPrefix(bytes.Trim(content, `"`), []byte("sep=")); ok && c.skipped == 0 {
			if delimiter, err = Delimiter(string(named)); err == nil {
				continue
			}
		}
		if skip > 0 {
			skip--
		} else if len(bytes.Trim(content, " \t,;")) > 0 {
			return first, delimiter, nil
		}
	}
}

// likeliestDelimiter returns whichever of comma, semicolon and tab is most common outside quotes.
func likeliestDelimiter(header []byte) rune {
	var counts [256]int
	quoted := false
	for _, c := range header {
		if quoted = quoted != (c == '"'); !quoted {
			counts[c]++
		}
	}
	best := ','
	for _, c := range ";\t" {
		if counts[c] > 0 && counts[c] >= counts[best] { // names hold commas more often than they hold these
			best = c
		}
	}
	return best
}

func (c *CSV) name(columns []string) error {
	seen := make(map[string]bool, len(columns))
	c.keys = make([]string, len(columns))
	for i, name := range columns {
		switch name = strings.TrimSpace(name); {
		case name == "":
			continue
		case !utf8.ValidString(name):
			return fmt.Errorf("the header on line %d %s", c.line, notUTF8)
		case seen[name]:
			return fmt.Errorf("the header on line %d has the column %q twice; name the columns with csv.columns and csv.skip_rows", c.line, name)
		}
		seen[name] = true
		c.keys[i] = string(value.AppendString(nil, name)) + ":"
	}
	return nil
}

// row returns the next row that is not blank.
func (c *CSV) row() ([]string, error) {
	for {
		c.input.taken = 0
		fields, err := c.rows.Read()
		if err != nil {
			return nil, c.explain(err)
		}
		line, _ := c.rows.FieldPos(0)
		c.line = line + c.skipped
		for _, field := range fields {
			if strings.TrimSpace(field) != "" {
				return fields, nil
			}
		}
	}
}

func (c *CSV) explain(err error) error {
	if errors.Is(err, errUnbounded) {
		return fmt.Errorf("a record at or after line %d has more than %d bytes; a quote may be left open", c.line, c.input.limit)
	}
	syntax, ok := errors.AsType[*csv.ParseError](err)
	if !ok {
		return err
	}
	c.line = syntax.StartLine + c.skipped
	reason := "has a stray or unclosed quote; put the field in quotes, and double the quotes in it"
	if syntax.Line > syntax.StartLine {
		reason += fmt.Sprintf(" (the record runs to line %d)", syntax.Line+c.skipped)
	}
	return &BadRecord{Line: c.line, Reason: reason}
}

func (c *CSV) encode(fields []string) error {
	if len(fields) != len(c.keys) {
		return c.misfit(fields, fmt.Sprintf("has %d fields, not %d", len(fields), len(c.keys)))
	}
	if !c.proven && c.guessed && c.headerLine > 0 && strings.ContainsAny(fields[0], ";\t") {
		return c.titleError() // the title has no delimiter, and the rows have
	}
	out := append(c.out[:0], '{')
	for i, field := range fields {
		switch {
		case !utf8.ValidString(field):
			return &BadRecord{Line: c.line, Reason: notUTF8}
		case c.keys[i] != "":
			out = append(value.AppendString(append(out, c.keys[i]...), field), ',')
		case field != "":
			return c.misfit(fields, fmt.Sprintf("has a value in column %d, which has no name; csv.columns can give it one", i+1))
		}
	}
	c.out, c.proven = value.Close(out, '}'), true
	if len(c.out) > c.input.limit {
		return tooLarge(c.line, c.input.limit)
	}
	return nil
}

// misfit returns the error for a row that does not fit the header. If the
// header is likely a title then no row would, and the error is final.
func (c *CSV) misfit(fields []string, reason string) error {
	named := 0
	for _, key := range c.keys {
		if key != "" {
			named++
		}
	}
	if !c.proven && c.headerLine > 0 && named == 1 && len(fields) > 1 {
		return c.titleError()
	}
	if c.headerLine > 0 && len(fields) > named {
		reason += fmt.Sprintf(" (if line %d is a title and not the header, set csv.skip_rows)", c.headerLine)
	}
	return &BadRecord{Line: c.line, Reason: reason}
}

func (c *CSV) titleError() error {
	return fmt.Errorf("line %d looks like a title, and line %d like the header; set csv.skip_rows to the number of lines above the header", c.headerLine, c.line)
}

var errUnbounded = errors.New("a record has no end")

// A boundedReader fails once one record has taken far more than its limit, since encoding/csv has none.
type boundedReader struct {
	r     io.Reader
	limit int
	taken int // since the record began
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.taken-2*bufferBytes > b.limit {
		return 0, errUnbounded
	}
	n, err := b.r.Read(p)
	b.taken += n
	return n, err
}
