package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// transcript has a line for each record or error.
func transcript(r Reader) string {
	var out []string
	for {
		text, line, err := r.Next()
		_, bad := errors.AsType[*BadRecord](err)
		switch {
		case err == nil:
			out = append(out, fmt.Sprintf("%d %s", line, text))
		case bad:
			out = append(out, "bad: "+err.Error())
		case errors.Is(err, io.EOF):
			return strings.Join(out, "\n")
		default:
			return strings.Join(append(out, "end: "+err.Error()), "\n")
		}
	}
}

// matches compares line by line. A wanted error need only begin the one that came.
func matches(t *testing.T, input, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	same := len(gotLines) == len(wantLines)
	for i := 0; same && i < len(gotLines); i++ {
		same = gotLines[i] == wantLines[i] || strings.Contains(wantLines[i], ": ") && strings.HasPrefix(gotLines[i], wantLines[i])
	}
	if !same {
		t.Errorf("%.80q gave\n%s\nwant\n%s", input, got, want)
	}
}

func TestCSV(t *testing.T) {
	const row = `{"a":"1","b":"2"}`
	for _, c := range []struct {
		input, want string
		keys        settings.CSV
	}{
		{input: "", want: ""},
		{input: "a,b\n1,2", want: "2 " + row},
		{input: "\ufeff\"a\";b\r\n\r\n;\r\n1;2\r\n", want: "4 " + row},
		{input: "\n,\na\t b\n1\t2\n", want: "4 " + row},
		{input: "a, b\n1, \"2\"\n", want: "2 " + row},
		{input: "By,me\na,b,c\n", want: "bad: line 2 has 3 fields, not 2 (if line 1 is a title"},
		{input: "sep=|\na|b\n1|2\n", want: "3 " + row},
		{input: "a,b,\n1,2,\n1,2,3\n", want: "2 " + row + "\nbad: line 3 has a value in column 3"},
		{input: "a,b\n\"x\n\"\"y\",\n1\n1,2\n", want: `2 {"a":"x\n\"y","b":""}` + "\nbad: line 4 has 1 fields, not 2\n5 " + row},
		{input: "a,b\n5\" pipe,2\n1,2\n", want: "bad: line 2 has a stray\n3 " + row},
		{input: "a,b\n\xe9,2\n", want: "bad: line 2 is not UTF-8"},
		{input: "Report\na,b\n1,2\n", want: "end: line 1 looks like a title"},
		{input: "Report,\na,b\n1,2\n", want: "end: line 1 looks like a title"},
		{input: "Report\na;b\n1;2\n", want: "end: line 1 looks like a title"},
		{input: "Report\n\na;b\n1;2\n", want: "4 " + row, keys: settings.CSV{SkipRows: 1}},
		{input: "1:2\n", want: "1 " + row, keys: settings.CSV{Delimiter: ":", Columns: []string{"a", "b"}}},
		{input: "a,a\n1,2\n", want: `end: the header on line 1 has the column "a" twice`},
		{input: "a,b\r1,2\r", want: "end: the input has CR line ends"},
		{input: "\xff\xfea\x00", want: "end: the input is UTF-16"},
		{input: "a,b\n1," + strings.Repeat("x", 200) + "\n1,2\n", want: "bad: line 2 begins a record of more than 100 bytes\n3 " + row},
		{input: "a,b\n1,\"" + strings.Repeat("x\n", 100_000), want: "end: a record at or after line 1 has more than 100 bytes"},
	} {
		matches(t, c.input, transcript(NewCSV(strings.NewReader(c.input), c.keys, 100)), c.want)
	}
}

func TestJSON(t *testing.T) {
	for input, want := range map[string]string{
		"[]":                                    "",
		"\ufeff[\r\n{\"n\": 0},\n [1, 2]\n]\n":  "2 {\"n\":0}\n3 [1,2]",
		"{\n \"a\": \"] \\\"\"\n}{}\n1 true":    "1 {\"a\":\"] \\\"\"}\n3 {}\n4 1\n4 true",
		"[{\"a\":1 2},\n3]":                     "bad: line 1 begins a value that is not valid JSON\n2 3",
		"[1,\n2":                                "1 1\n2 2\nend: the JSON ends on line 2",
		"[1 2]":                                 "1 1\nend: line 1 is not valid JSON",
		"{\"a\":\n{}\n":                         "end: the JSON value that begins on line 1",
		"\"\xe9\"":                              "bad: line 1 is not UTF-8",
		`["` + strings.Repeat("x", 99) + `",1]`: "bad: line 1 begins a record of more than 50 bytes\n1 1",
	} {
		matches(t, input, transcript(NewJSON(strings.NewReader(input), 50)), want)
		matches(t, input, transcript(NewJSON(iotest.OneByteReader(strings.NewReader(input)), 50)), want)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`[{"a": "b\"", "c": [1, 2e3]}, null, "x"]`)
	f.Fuzz(func(t *testing.T, input string) {
		var got []string
		for r := NewJSON(iotest.HalfReader(strings.NewReader(input)), 1<<20); ; {
			text, _, err := r.Next()
			if err != nil {
				break
			}
			if !json.Valid(text) {
				t.Fatalf("gave %q", text)
			}
			got = append(got, string(text))
		}
		var want bytes.Buffer
		if json.Compact(&want, []byte(input)) == nil && want.Bytes()[0] == '[' && utf8.ValidString(input) && strings.Count(input, "[") < 100 {
			if joined := "[" + strings.Join(got, ",") + "]"; joined != want.String() {
				t.Fatalf("gave %s, want %s", joined, &want)
			}
		}
	})
}

func FuzzCSV(f *testing.F) {
	f.Add("sep=;\na;b\n\"1\n\";2\n")
	f.Fuzz(func(t *testing.T, input string) {
		for r := NewCSV(strings.NewReader(input), settings.CSV{}, 1<<10); ; {
			text, _, err := r.Next()
			if _, bad := errors.AsType[*BadRecord](err); err != nil && !bad {
				return
			}
			if err == nil && !json.Valid(text) {
				t.Fatalf("gave %q", text)
			}
		}
	})
}
