package scalar

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestNext(t *testing.T) {
	madrid, err := time.LoadLocation("Europe/Madrid")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ cron, from, want string }{
		{"*/20 9-10 * * mon-fri", "2026-01-02T10:30", "01-02T10:40+01 01-05T09:00+01 01-05T09:20+01"},
		{"@Weekly", "2026-01-01T00:00", "01-04T00:00+01 01-11T00:00+01"},
		{"0 0 * * sat-sun", "2026-01-01T00:00", "01-03T00:00+01 01-04T00:00+01 01-10T00:00+01"},
		{"0 0 5 JAN 7", "2026-01-01T00:00", "01-04T00:00+01 01-05T00:00+01 01-11T00:00+01"},
		{"50/5 0 29 2 *", "2026-01-01T00:00", "02-29T00:50+01 02-29T00:55+01"},
		{"30 2 * * *", "2026-03-28T03:00", "03-30T02:30+02"},
		{"30 2 * * *", "2026-10-25T00:00", "10-25T02:30+02 10-26T02:30+01"},
		{"30 * * * *", "2026-10-25T01:45", "10-25T02:30+02 10-25T02:30+01 10-25T03:30+01"},
	} {
		s, err := Cron(c.cron)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.ParseInLocation("2006-01-02T15:04", c.from, madrid)
		for want := range strings.FieldsSeq(c.want) {
			if at = s.Next(at); at.Format("01-02T15:04-07") != want {
				t.Errorf("%s from %s: got %v, want %s", c.cron, c.from, at, want)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"": "five", "* * * * * *": "five", "60 * * * *": "minute", "* 5-3 * * *": "hour", "*/0 * * * *": "minute",
		"* * 0 * *": "day of month", "* * * * monday": "day of week", "1,,2 * * * *": "minute", "0 0 30 2 *": "no date",
	} {
		if _, err := Cron(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
