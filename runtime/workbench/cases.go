package workbench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hikyakuc/hikyakuc/internal/classifier"
	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

// maxMistakes is how many bad cases are listed.
const maxMistakes = 20

// An aiCase is a message with the destinations that it belongs to. It has one of data, body, text and state.
type aiCase struct {
	sample
	Name  yamljson.Scalar `json:"name"`
	Route string          `json:"route"`
	Data  json.RawMessage `json:"data"`
	Body  json.RawMessage `json:"body"`
	// Text is what a router's template would find in the body. State is what a model was shown, as history keeps it.
	Text   *yamljson.Scalar `json:"text"`
	State  *yamljson.Scalar `json:"state"`
	Expect []string         `json:"expect"`

	at   string // FILE:LINE
	rank classifier.Rank
}

// A caseSet is the cases of some files, and counts of what was left out of them, by the reason.
type caseSet struct {
	cases   []aiCase
	leftOut map[string]int
}

// keep leaves out the cases for which wanted is false.
func (s *caseSet) keep(why string, wanted func(*aiCase) bool) {
	before := len(s.cases)
	s.cases = slices.DeleteFunc(s.cases, func(c aiCase) bool { return !wanted(&c) })
	if n := before - len(s.cases); n > 0 {
		s.leftOut[why] += n
	}
}

func (s *caseSet) reportLeftOut() {
	total := len(s.cases)
	for _, n := range s.leftOut {
		total += n
	}
	for _, why := range slices.Sorted(maps.Keys(s.leftOut)) {
		fmt.Fprintf(os.Stderr, "left out %d of %d cases, which %s\n", s.leftOut[why], total, why)
	}
}

// loadCases returns the cases that name route, or no route.
func (b *bench) loadCases(paths []string, route string) (*caseSet, error) {
	set := &caseSet{leftOut: map[string]int{}}
	for _, path := range paths {
		if err := set.read(path); err != nil {
			return nil, err
		}
	}
	var errs []error
	destinations := b.destinations()
	for i := range set.cases {
		if err := b.checkCase(&set.cases[i], route, destinations); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", set.cases[i].at, err))
		}
	}
	if n := len(errs); n > maxMistakes {
		errs = append(errs[:maxMistakes], fmt.Errorf("and %d more", n-maxMistakes))
	}
	set.keep("name another route", func(c *aiCase) bool { return c.Route == "" || c.Route == route })
	return set, errors.Join(errs...)
}

func (b *bench) checkCase(c *aiCase, route string, destinations []string) error {
	given := slices.DeleteFunc([]bool{c.Data != nil, c.Body != nil, c.Text != nil, c.State != nil}, func(is bool) bool { return !is })
	switch {
	case len(given) != 1 || c.Expect == nil:
		return fmt.Errorf(`%q needs "expect", and one of "data", "body", "text" and "state"`, c.Name)
	case c.Route != "" && !slices.ContainsFunc(b.config.Routes, func(r relay.Route) bool { return r.Settings.Name == c.Route }):
		return fmt.Errorf("%q is for %q, which is no route", c.Name, c.Route)
	case c.Route != "" && c.Route != route:
		return nil
	}
	for _, name := range c.Expect {
		if !slices.Contains(destinations, name) {
			return fmt.Errorf("%q expects %q, which is no destination", c.Name, name)
		}
	}
	return nil
}

// read adds the cases of a file of YAML, CSV or JSON lines. An export of history is JSON lines, whatever it is named.
func (s *caseSet) read(path string) error {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	}
	if err != nil {
		return err
	}
	if !utf8.Valid(data) {
		return fmt.Errorf("%s is not UTF-8; save it as that", path)
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
	var keys map[string]json.RawMessage
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case len(first) == 0: // as the export of a relay with no history yet
		return nil
	case ext == ".csv" || ext == ".tsv":
		return s.readCSV(path, data)
	case ext == ".jsonl" || ext == ".ndjson" || json.Unmarshal(first, &keys) == nil && keys["cases"] == nil:
		return s.readLines(path, data)
	}
	return s.readYAML(path)
}

func (s *caseSet) readYAML(path string) error {
	var file struct {
		Cases []aiCase `json:"cases"`
	}
	root, err := yamljson.Load(path, &file)
	for i, c := range file.Cases {
		c.Name, c.at, c.rank = cmp.Or(c.Name, yamljson.Scalar(fmt.Sprint("case ", i+1))), root.Key("cases").Index(i).String(), classifier.Labelled
		if c.State != nil { // from history export --labeled
			c.rank = classifier.Corrected
		}
		s.cases = append(s.cases, c)
	}
	return err
}
