package scalar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// horizon is longer than the longest gap between two 29ths of February.
const horizon = 9 * 366 * 24 * time.Hour

var shorthands = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

type field struct {
	name      string
	low, high int
	words     string // for the numbers from low on
}

var fields = [...]field{
	{"minute", 0, 59, ""}, {"hour", 0, 23, ""}, {"day of month", 1, 31, ""},
	{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}, {"day of week", 0, 7, "sun mon tue wed thu fri sat"},
}

// A Schedule is a set of minutes.
type Schedule struct {
	minutes, hours, days, months, weekdays set
	everyHour, eitherDay                   bool
}

type set uint64

func (s set) has(n int) bool { return s>>n&1 != 0 }

// Cron reads a five-field cron expression, and refuses one that no date matches.
func Cron(text string) (*Schedule, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	parts := strings.Fields(cmp.Or(shorthands[text], text))
	if len(parts) != len(fields) {
		return nil, errors.New("must have five fields (minute, hour, day of month, month, day of week), or be a name such as @daily")
	}
	s := &Schedule{everyHour: parts[1] == "*", eitherDay: parts[2][0] != '*' && parts[4][0] != '*'}
	for i, into := range []*set{&s.minutes, &s.hours, &s.days, &s.months, &s.weekdays} {
		for item := range strings.SplitSeq(parts[i], ",") {
			f := fields[i]
			if !f.add(into, item) {
				return nil, fmt.Errorf("has %q as its %s, which must be from %d to %d", item, f.name, f.low, f.high)
			}
		}
	}
	s.weekdays |= s.weekdays >> 7
	if s.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("matches no date")
	}
	return s, nil
}

// add reads *, a number or a range, with any step.
func (f field) add(into *set, item string) bool {
	span, stepText, stepped := strings.Cut(item, "/")
	first, last, ranged := strings.Cut(span, "-")
	from, to, step := f.number(first), f.number(last), 1
	switch {
	case span == "*":
		from, to = f.low, f.high
	case ranged && last == "sun" && from > 0:
		to = 7
	case !ranged && stepped:
		to = f.high
	case !ranged:
		to = from
	}
	if stepped {
		step, _ = strconv.Atoi(stepText) // 0 if it is no number
	}
	if from < f.low || to > f.high || from > to || step < 1 || step > 1000 {
		return false
	}
	for n := from; n <= to; n += step {
		*into |= 1 << n
	}
	return true
}

func (f field) number(text string) int {
	if i := slices.Index(strings.Fields(f.words), text); i >= 0 {
		return f.low + i
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return -1
}

// Next returns the first match after t, in t's zone, or the zero time. A time that
// the clocks skip is no match. One that they repeat matches once, unless the hour is *.
func (s *Schedule) Next(t time.Time) time.Time {
	end := t.Add(horizon)
	for t = t.Truncate(time.Minute).Add(time.Minute); t.Before(end); {
		day, weekday := s.days.has(t.Day()), s.weekdays.has(int(t.Weekday()))
		switch today := day && weekday || s.eitherDay && (day || weekday); {
		case !today || !s.months.has(int(t.Month())) || !s.hours.has(t.Hour()):
			t = t.Add(time.Duration(30-t.Minute()%30) * time.Minute) // some clocks move by half an hour
		case s.minutes.has(t.Minute()) && (s.everyHour || !isRepeat(t)):
			return t
		default:
			t = t.Add(time.Minute)
		}
	}
	return time.Time{}
}

// isRepeat reports whether the clocks have shown t before.
func isRepeat(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := t.Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-after)*time.Second
}
