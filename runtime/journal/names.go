package journal

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A NameError says that a filter has a name that neither the spec nor any entry has.
type NameError struct {
	kind, name string
	declared   []string
}

func (e *NameError) Error() string {
	const most = 20
	text := fmt.Sprintf("there is no %s %q", e.kind, e.name)
	if len(e.declared) > most {
		return text
	}
	return text + "; choose from " + strings.Join(slices.Sorted(slices.Values(e.declared)), ", ")
}

// CheckNames returns a [NameError] if f has a mistyped name. A name that has left the spec is good while an entry has it.
func (j *Journal) CheckNames(ctx context.Context, f Filter) error {
	names := j.relay.Names()
	for _, part := range []struct {
		NameError
		alone Filter
	}{
		{NameError{"source", f.Source, names.Sources}, Filter{Source: f.Source}},
		{NameError{"route", f.Route, names.Routes}, Filter{Route: f.Route}},
		{NameError{"destination", f.Destination, names.Destinations}, Filter{Destination: f.Destination}},
	} {
		if part.name == "" || slices.Contains(part.declared, part.name) {
			continue
		}
		page, err := j.List(ctx, part.alone, 0, 1)
		if err != nil {
			return err
		}
		if len(page.Events) == 0 {
			return &part.NameError
		}
	}
	return nil
}

// UnknownIDs returns those of ids that no entry has.
func (j *Journal) UnknownIDs(ctx context.Context, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if err := j.flush(ctx); err != nil {
		return nil, err
	}
	s, where := j.direct(ctx), (&Filter{IDs: ids}).ofEntry("e.seq + 0")
	var id string
	known := map[string]bool{}
	s.each("SELECT DISTINCT e.id FROM journal_events e WHERE "+where.String(), where.args, func() { known[id] = true }, &id)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return known[storable(id)] }), s.err
}
