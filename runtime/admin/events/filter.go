package events

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
)

// parseFilter takes an empty parameter for one that is absent.
func parseFilter(parameters map[string]string) (f journal.Filter, err error) {
	texts := map[string]*string{"source": &f.Source, "destination": &f.Destination, "key": &f.Key, "route": &f.Route, "reason": &f.Reason, "cause": &f.Cause}
	for name, text := range parameters {
		switch {
		case text == "":
		case texts[name] != nil:
			*texts[name] = text
		case name == "status":
			f.Status, err = parseStatus(text)
		case name == "since":
			f.Since, err = parseTime(text)
		case name == "until":
			f.Until, err = parseTime(text)
		case name == "open" && (text == "true" || text == "false"):
			f.Open = text == "true"
		case name == "open":
			err = errors.New("must be true or false")
		default:
			err = errors.New("is no filter; there are status, source, destination, key, route, reason, cause, open, since and until")
		}
		if err != nil {
			return f, fmt.Errorf("%s %w", name, err)
		}
	}
	return f, nil
}

func parseStatus(text string) (*event.Status, error) {
	var names []string
	for status := event.Routed; status <= event.Refused; status++ {
		if status.OfEntry() != status {
			continue
		}
		if status.String() == text {
			return &status, nil
		}
		names = append(names, status.String())
	}
	return nil, fmt.Errorf("must be one of %s", strings.Join(names, ", "))
}

// parseTime reads a time, or an age.
func parseTime(text string) (time.Time, error) {
	if age, err := scalar.Duration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return t, errors.New("must be an age such as 2h, or a time such as 2026-01-31T09:00:00Z")
	}
	return t, nil
}
