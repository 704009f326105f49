package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/records"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxRowBytes   = 1 << 20
	maxTableBytes = 256 << 20 // of its rows as JSON
)

// File returns a table whose rows are all read into memory.
func File(s settings.Table) *Table { return &Table{Settings: s, Load: readFile} }

type fileRows map[string]fileRow

type fileRow struct {
	value value.Value
	line  int
}

func (f fileRows) Find(_ context.Context, key string) (value.Value, bool, error) {
	row, found := f[key]
	return row.value, found, nil
}

func (fileRows) Close() {}

func readFile(s settings.Table) (Rows, error) {
	f, err := os.Open(s.File)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var reader records.Reader = records.NewCSV(f, s.CSV, maxRowBytes)
	if s.IsJSON() {
		reader = records.NewJSON(f, maxRowBytes)
	}
	rows, err := index(reader, s.Key)
	if err != nil {
		// The reader offers a key that only sources have.
		return nil, fmt.Errorf("%s: %s", s.File, strings.Replace(err.Error(), "set charset, or ", "", 1))
	}
	return rows, nil
}

func index(reader records.Reader, column string) (fileRows, error) {
	rows := fileRows{}
	for size := 0; size <= maxTableBytes; {
		text, line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		row, _ := value.Parse(string(text)) // the reader has checked it
		key, err := keyOf(row, column)
		if err != nil {
			return nil, fmt.Errorf("line %d %w", line, err)
		}
		if first, repeated := rows[key]; repeated {
			return nil, fmt.Errorf("lines %d and %d have the same %s", first.line, line, column)
		}
		rows[key] = fileRow{row, line}
		size += len(text)
	}
	return nil, errors.New("the rows take more than 256MiB; keep so large a table in a database")
}

// keyOf returns the key of row, or an error that completes "line N ...".
func keyOf(row value.Value, column string) (string, error) {
	if row.Kind() != value.KindObject {
		return "", errors.New("is not an object")
	}
	key, ok := row.Get(column)
	if !ok {
		var columns []string
		for name := range row.Fields() {
			columns = append(columns, name)
		}
		return "", fmt.Errorf("has no column %q, only %.40q", column, columns)
	}
	text := key.Text()
	if key.Kind() == value.KindNumber {
		text, _ = key.Digits()
	}
	if text == "" {
		return "", fmt.Errorf("has no text or number in %s", column)
	}
	return text, nil
}
