package command

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxLine bounds what is kept of a line that has not ended.
const maxLine = 64 << 10

func levelOf(log *slog.Logger) string {
	level := slog.LevelDebug
	for level < slog.LevelError && !log.Enabled(context.Background(), level) {
		level += slog.LevelInfo - slog.LevelDebug
	}
	return strings.ToLower(level.String())
}

// A relogger writes a plugin's output to the relay's log: its JSON records at their level, and the rest at debug.
type relogger struct {
	log     *slog.Logger
	partial []byte
}

func (r *relogger) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if r.partial = append(r.partial, line...); line[len(line)-1] == '\n' || len(r.partial) > maxLine {
			r.relog(strings.TrimSpace(string(r.partial)))
			r.partial = r.partial[:0]
		}
	}
	return len(p), nil
}

func (r *relogger) relog(line string) {
	level, text, args := slog.LevelDebug, line, []any(nil)
	if record, _ := value.Parse(line); record.Kind() == value.KindObject {
		for key, v := range record.All() {
			switch raw, _ := value.Append(nil, v); { // what was JSON can be written again
			case key == "@level":
				_ = level.UnmarshalText([]byte(v.Text())) // trace stays at debug
			case key == "@message":
				text = v.Text()
			case !strings.HasPrefix(key, "@"):
				args = append(args, key, cmp.Or(v.Text(), string(raw)))
			}
		}
	} else if strings.HasPrefix(line, "panic: ") {
		level = slog.LevelError
	}
	r.log.Log(context.Background(), level, text, args...)
}
