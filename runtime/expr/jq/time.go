package jq

import (
	"math"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The builtins that take a layout are handed timefmt's Format or Parse, so that
// only a relay that uses one depends on that module.

// Now is now.
func (*Run) Now() value.Value { return seconds(time.Now()) }

func seconds(t time.Time) value.Value {
	return value.Float(float64(t.Unix()) + float64(t.Nanosecond())/1e9)
}

// instant reads seconds since 1970, or a broken-down time. It returns the
// reason if it cannot.
func (r *Run) instant(v value.Value, zone *time.Location) (t time.Time, reason string) {
	fits := func(f float64) bool { return f >= math.MinInt64 && f < math.MaxInt64 }
	nanoseconds := func(f float64) int { return int((f - math.Floor(f)) * 1e9) }
	if isNumber(v) {
		f := r.float(v)
		t = time.Unix(truncate(math.Floor(f)), int64(nanoseconds(f))).In(zone)
		if !fits(f) || f < 0 && t.Year() > 1970 {
			return t, "number of seconds is out of range"
		}
		return t, ""
	}
	const second = 5
	var parts [8]int
	nanos, items := 0, r.items(v)
	for i, item := range items[:min(len(items), len(parts))] {
		switch f := r.float(item); {
		case !isNumber(item):
			return t, "expected an array of 8 numbers"
		case !fits(f):
			return t, "number is out of range"
		case i == second:
			parts[i], nanos = int(math.Floor(f)), nanoseconds(f)
		default:
			parts[i] = r.whole(item, math.Trunc)
		}
	}
	return time.Date(parts[0], time.January+time.Month(parts[1]), parts[2], parts[3], parts[4], parts[second], nanos, zone), ""
}

func (r *Run) brokenDown(t time.Time) value.Value {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return r.Array(integer(year), integer(int(month-time.January)), integer(day), integer(hour), integer(minute),
		value.Float(float64(second)+float64(t.Nanosecond())/1e9), integer(int(t.Weekday())), integer(t.YearDay()-1))
}

// BreakTime is gmtime or localtime.
func (r *Run) BreakTime(name string, zone *time.Location, v value.Value) (value.Value, error) {
	if !isNumber(v) {
		return r.misuse(name, v)
	}
	t, reason := r.instant(v, zone)
	if reason != "" {
		return r.refusal(reason, name, v)
	}
	return r.brokenDown(t), nil
}

// MakeTime is mktime.
func (r *Run) MakeTime(v value.Value) (value.Value, error) {
	if !isArray(v) {
		return r.misuse("mktime", v)
	}
	t, reason := r.instant(v, time.UTC)
	if reason != "" {
		return r.refusal(reason, "mktime", v)
	}
	return seconds(t), nil
}

// FormatTime is strftime or strflocaltime.
func (r *Run) FormatTime(name string, zone *time.Location, format func(time.Time, string) string, v, layout value.Value) (value.Value, error) {
	if !isString(layout) || !isNumber(v) && !isArray(v) {
		return r.misuse(name, v, layout)
	}
	t, reason := r.instant(v, zone)
	if reason != "" {
		return r.refusal(reason, name, v, layout)
	}
	r.spendEach(len(layout.Text()), 8*stepWork)
	return r.newString(format(t, layout.Text())), nil
}

// ParseTime is strptime.
func (r *Run) ParseTime(parse func(text, layout string) (time.Time, error), v, layout value.Value) (value.Value, error) {
	if !isString(v) || !isString(layout) {
		return r.misuse("strptime", v, layout)
	}
	t, err := parse(r.str(v), r.str(layout))
	if err != nil {
		return r.refusal(err.Error(), "strptime", v, layout)
	}
	return r.brokenDown(t.UTC()), nil
}
