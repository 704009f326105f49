package cel

import (
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Timestamps run from the year 1 to the year 9999, in Unix seconds.
const (
	firstSecond = -62135596800
	lastSecond  = 253402300799
)

// Timestamp returns t as a value. It allocates only for a time with an offset
// or one too distant for 64 bits of nanoseconds.
func Timestamp(t time.Time) Value {
	_, offset := t.Zone()
	if seconds := t.Unix(); offset != 0 || seconds < -9e9 || seconds > 9e9 {
		return Value{value.Int(seconds), &box{kind: kindTimestamp, nanos: int32(t.Nanosecond()), offset: int32(offset)}}
	}
	return Value{value.Int(t.UnixNano()), &timestampBox}
}

func validTimestamp(t time.Time) Value {
	if t.Unix() < firstSecond || t.Unix() > lastSecond {
		return fail("timestamp out of range")
	}
	return Timestamp(t)
}

func (v Value) time() time.Time {
	if v.box == &timestampBox {
		return time.Unix(0, v.int()).UTC()
	}
	return time.Unix(v.int(), int64(v.box.nanos)).In(time.FixedZone("", int(v.box.offset)))
}

func (v Value) duration() time.Duration { return time.Duration(v.int()) }

// ToDuration is duration(v).
func (v Value) ToDuration() Value {
	switch v.kind() {
	case kindDuration:
		return v
	case kindString:
		d, err := time.ParseDuration(v.text())
		return parsed(Value{value.Int(int64(d)), &durationBox}, err)
	}
	return mismatch("duration", v)
}

// ToTimestamp is timestamp(v).
func (v Value) ToTimestamp() Value {
	switch v.kind() {
	case kindTimestamp:
		return v
	case kindInt:
		return validTimestamp(time.Unix(min(max(v.int(), firstSecond-1), lastSecond+1), 0).UTC())
	case kindString:
		text := v.text()
		if t, err := time.ParseInLocation(time.RFC3339, text, time.UTC); err == nil && strict(text) {
			return validTimestamp(t)
		}
		return fail("the string is not an RFC 3339 timestamp")
	}
	return mismatch("timestamp", v)
}

// strict refuses what Go parses as RFC 3339 although it is not: an hour of one
// digit, a decimal comma, and an offset of 24 hours or 60 minutes.
func strict(text string) bool {
	offset := text[len(text)-len("00:00"):]
	return text[13] == ':' && text[19] != ',' && (offset[4] == 'Z' || offset[:2] < "24" && offset[3:] < "60")
}

// InZone returns the timestamp that reads in UTC as v reads in a zone, for the
// methods that take a timestamp apart. load finds zones by name; it may be nil
// if zone is an offset or UTC.
func (v Value) InZone(zone Value, load func(name string) (*time.Location, error)) Value {
	if v.kind() != kindTimestamp || !zone.isString() {
		return mismatch("time zone", v, zone)
	}
	t, name, offset := v.time(), zone.text(), 0
	if hours, minutes, ok := strings.Cut(name, ":"); ok {
		h, hErr := strconv.Atoi(hours)
		m, mErr := strconv.Atoi(minutes)
		if hErr != nil || mErr != nil || h < -23 || h > 23 || m < 0 || m > 59 {
			return fail("invalid time zone offset")
		}
		if name[0] == '-' {
			m = -m
		}
		offset = h*3600 + m*60
	} else if name != "UTC" {
		location, err := load(name)
		if err != nil {
			return fail("unknown time zone")
		}
		_, offset = t.In(location).Zone()
	}
	return Timestamp(t.UTC().Add(time.Duration(offset) * time.Second))
}

func (v Value) part(function string, of func(time.Time) int) Value {
	if v.kind() != kindTimestamp {
		return mismatch(function, v)
	}
	return Int(int64(of(v.time().UTC())))
}

// GetFullYear is v.getFullYear().
func (v Value) GetFullYear() Value { return v.part("getFullYear", time.Time.Year) }

// GetMonth is v.getMonth(), from 0.
func (v Value) GetMonth() Value {
	return v.part("getMonth", func(t time.Time) int { return int(t.Month()) - 1 })
}

// GetDayOfYear is v.getDayOfYear(), from 0.
func (v Value) GetDayOfYear() Value {
	return v.part("getDayOfYear", func(t time.Time) int { return t.YearDay() - 1 })
}

// GetDayOfMonth is v.getDayOfMonth(), from 0.
func (v Value) GetDayOfMonth() Value {
	return v.part("getDayOfMonth", func(t time.Time) int { return t.Day() - 1 })
}

// GetDate is v.getDate(), the day of the month from 1.
func (v Value) GetDate() Value { return v.part("getDate", time.Time.Day) }

// GetDayOfWeek is v.getDayOfWeek(), from 0 for Sunday.
func (v Value) GetDayOfWeek() Value {
	return v.part("getDayOfWeek", func(t time.Time) int { return int(t.Weekday()) })
}

// GetHours is the hour of a timestamp, or the whole hours in a duration.
func (v Value) GetHours() Value {
	if v.kind() == kindDuration {
		return Int(int64(v.duration().Hours()))
	}
	return v.part("getHours", time.Time.Hour)
}

// GetMinutes is the minute of a timestamp, or the whole minutes in a duration.
func (v Value) GetMinutes() Value {
	if v.kind() == kindDuration {
		return Int(int64(v.duration().Minutes()))
	}
	return v.part("getMinutes", time.Time.Minute)
}

// GetSeconds is the second of a timestamp, or the whole seconds in a duration.
func (v Value) GetSeconds() Value {
	if v.kind() == kindDuration {
		return Int(int64(v.duration().Seconds()))
	}
	return v.part("getSeconds", time.Time.Second)
}

// GetMilliseconds is the millisecond of a timestamp, or the whole milliseconds in a duration.
func (v Value) GetMilliseconds() Value {
	if v.kind() == kindDuration {
		return Int(v.duration().Milliseconds())
	}
	return v.part("getMilliseconds", func(t time.Time) int { return t.Nanosecond() / 1e6 })
}
