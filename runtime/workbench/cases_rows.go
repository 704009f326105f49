package workbench

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/classifier"
	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/stores"
)

// addRow adds a case with the columns text and to. Without a name, its text names it, which outlasts a move in its file.
func (s *caseSet) addRow(at, name, text string, to []string) error {
	if len(to) == 0 {
		return fmt.Errorf(`%s: "to" names no destination`, at)
	}
	name = cmp.Or(name, fmt.Sprintf("%.80s", strings.Join(strings.Fields(text), " ")))
	s.cases = append(s.cases, aiCase{Name: yamljson.Scalar(name), Text: new(yamljson.Scalar(text)), Expect: to, at: at, rank: classifier.Labelled})
	return nil
}

func namesIn(cell string) []string {
	return strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(",;+\t", r) })
}

// readCSV takes whichever separator gives the header its two columns.
func (s *caseSet) readCSV(path string, data []byte) error {
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	for _, separator := range ",;\t" {
		rows := csv.NewReader(bytes.NewReader(data))
		rows.Comma, rows.FieldsPerRecord = separator, -1
		header, err := rows.Read()
		if err == nil && strings.HasPrefix(header[0], "sep=") { // as Excel writes
			header, err = rows.Read()
		}
		for i := range header {
			header[i] = strings.ToLower(strings.TrimSpace(header[i]))
		}
		if err == nil && slices.Contains(header, "text") && slices.Contains(header, "to") {
			return s.readRows(path, rows, header)
		}
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
	return fmt.Errorf("%s:1: the first line must be a header with the columns text and to, and is %.80q", path, bytes.TrimSpace(first))
}

func (s *caseSet) readRows(path string, rows *csv.Reader, header []string) error {
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		line, _ := rows.FieldPos(0)
		at := fmt.Sprint(path, ":", line)
		if strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		if len(row) != len(header) {
			return fmt.Errorf("%s: the row has %d fields, and the header %d; quote a text that holds %q", at, len(row), len(header), rows.Comma)
		}
		cell := func(column string) string {
			if i := slices.Index(header, column); i >= 0 {
				return strings.TrimSpace(row[i])
			}
			return ""
		}
		to := namesIn(cell("to"))
		for i := range to {
			to[i] = strings.TrimSpace(to[i])
		}
		if err := s.addRow(at, cell("name"), cell("text"), to); err != nil {
			return err
		}
	}
}

// readLines takes rows of text and to, and records of history.
func (s *caseSet) readLines(path string, data []byte) error {
	n := 0
	for line := range bytes.Lines(data) {
		n++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		at := fmt.Sprint(path, ":", n)
		var row struct {
			MsgID string          `json:"msg_id"`
			Name  string          `json:"name"`
			Text  *string         `json:"text"`
			To    json.RawMessage `json:"to"`
		}
		var rec stores.CallRecord
		var to []string
		var one string
		err := json.Unmarshal(line, &row)
		switch {
		case err == nil && row.MsgID != "" && row.Text == nil && json.Unmarshal(line, &rec) == nil:
			s.addRecord(at, &rec)
		case err == nil && row.Text != nil && json.Unmarshal(row.To, &to) == nil:
			err = s.addRow(at, row.Name, *row.Text, to)
		case err == nil && row.Text != nil && json.Unmarshal(row.To, &one) == nil:
			err = s.addRow(at, row.Name, *row.Text, []string{one})
		default:
			err = fmt.Errorf(`%s: each line must be a JSON object with "text" and "to", or a record from history export`, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addRecord adds a correction, or a model's sure decision. No other record says where its message belongs.
func (s *caseSet) addRecord(at string, rec *stores.CallRecord) {
	c := aiCase{Name: yamljson.Scalar(rec.Route + " " + rec.MsgID), Route: rec.Route, State: new(yamljson.Scalar(rec.State)), at: at}
	// The earliest records name no router. There, a follow-up has only the one answer.
	sure := rec.Sure || rec.Router == "" && len(rec.Decision) > 1 && rec.Outcome != "low_confidence"
	switch {
	case rec.Feedback != nil:
		c.Expect, c.rank = rec.Feedback.Correct, classifier.Corrected
	case sure:
		for _, a := range rec.Decision {
			if a.Chosen {
				c.Expect = append(c.Expect, a.Candidate)
			}
		}
	}
	switch {
	case c.Expect == nil:
		s.leftOut["are neither corrected nor a model's sure decision"]++
	case rec.State == "":
		s.leftOut["are records with no text of the message"]++
	default:
		s.cases = append(s.cases, c)
	}
}
