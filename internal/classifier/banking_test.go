package classifier

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// banking returns a file of BANKING77, by Casanueva and others (2020), which is not part of this project.
func banking(t testing.TB, name string) (examples []Example) {
	suites := os.Getenv("HIKYAKUC_SUITES")
	if suites == "" {
		t.Skip("HIKYAKUC_SUITES names no folder of outside suites")
	}
	file, err := os.Open(filepath.Join(suites, "banking77", name))
	testkit.Must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	testkit.Must(t, err)
	for _, row := range rows[1:] {
		examples = append(examples, Example{Text: row[0], Label: row[1]})
	}
	return examples
}

func offTopic(t testing.TB) (examples []Example) {
	text, err := os.ReadFile("testdata/off-topic.txt")
	testkit.Must(t, err)
	for line := range strings.Lines(string(text)) {
		examples = append(examples, Example{Text: line})
	}
	return examples
}

// shares returns the share of examples that a model decides at a precision of 0.97, and the share of those that is right.
func shares(m *Model, examples []Example) (decided, right float64) {
	threshold, ok := m.Threshold(0.97)
	for _, e := range examples {
		if g := m.Classify(e.Text); ok && threshold.Passes(g) {
			decided++
			if m.Labels[g.Label] == e.Label {
				right++
			}
		}
	}
	return decided / float64(len(examples)), right / max(decided, 1)
}

func tenth(examples []Example) (some []Example) {
	for chunk := range slices.Chunk(examples, 10) {
		some = append(some, chunk[0])
	}
	return some
}

// of returns the examples whose label starts with one of some words, labelled with that word.
func of(examples []Example, topics ...string) (some []Example) {
	for _, e := range examples {
		if i := slices.IndexFunc(topics, func(topic string) bool { return strings.HasPrefix(e.Label, topic) }); i >= 0 {
			some = append(some, Example{Text: e.Text, Label: topics[i]})
		}
	}
	return some
}

func TestBanking77(t *testing.T) {
	if testkit.Race {
		t.Skip("too slow under the race detector")
	}
	train, test := banking(t, "train.csv"), banking(t, "test.csv")
	topics := []string{"card", "top_up", "transfer"}
	for _, c := range []struct {
		name        string
		train, test []Example
		decides     float64
	}{
		{"whole", train, test, 0.83},
		{"a tenth", tenth(train), test, 0.15},
		{"three destinations", of(train, topics...), of(test, topics...), 0.85},
	} {
		m, _, err := Train(c.train)
		testkit.Must(t, err)
		decided, right := shares(m, c.test)
		strayed, _ := shares(m, offTopic(t))
		t.Logf("%s: decides %.3f with %.3f right, and passes on %.2f of what is off topic, in %d bytes", c.name, decided, right, 1-strayed, len(m.Encode()))
		if decided < c.decides || right < 0.965 || strayed > 0.3 || len(m.Encode()) > 5e6 {
			t.Errorf("%s falls short", c.name)
		}
	}
}

func BenchmarkTrain(b *testing.B) {
	examples := banking(b, "train.csv")
	for b.Loop() {
		_, _, err := Train(examples)
		testkit.Must(b, err)
	}
}

func BenchmarkClassify(b *testing.B) {
	m, _, err := Train(banking(b, "train.csv"))
	testkit.Must(b, err)
	texts := banking(b, "test.csv")
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		m.Classify(texts[i*31%len(texts)].Text)
	}
}
