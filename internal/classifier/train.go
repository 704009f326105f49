package classifier

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	folds     = 5
	maxLabels = 1000
	// Of the held-out examples that were guessed right, these shares count as unlike the rest, for their
	// words and for their low score. That is the price of passing on what is off topic.
	strangeShare = 0.02
	weakShare    = 0.04
	curvePoints  = 500
)

// An Example is a text with the label that it should get.
type Example struct {
	Text, Label string
	Rank        Rank
}

// A Rank says how far an example is trusted. Of those with one text, only the highest rank counts.
type Rank int

// The ranks, from the lowest.
const (
	ByModel Rank = iota
	Labelled
	Corrected
)

func (r Rank) weight() float64 {
	if r == Corrected {
		return 2
	}
	return 1
}

// A Trial is the guess for an example of a model that was trained without it and its repeats.
type Trial struct {
	Text  string
	Label int
	Guess Guess
}

// Train returns a model, and a trial of each distinct example. Neither depends on the order of examples.
func Train(examples []Example) (*Model, []Trial, error) {
	samples, labels := samplesOf(examples)
	switch {
	case len(labels) < 2:
		return nil, nil, errors.New("training needs examples with text for at least two destinations")
	case len(labels) > maxLabels:
		return nil, nil, fmt.Errorf("the examples name %d destinations, over the limit of %d", len(labels), maxLabels)
	}
	var trials []Trial
	for fold := range folds {
		rest := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.fold() == fold })
		without := fit(rest, labels)
		tried := map[[2]uint64]bool{} // a repeat is no new evidence
		for _, s := range samples {
			if kind := [2]uint64{s.shape, uint64(s.label)}; s.fold() == fold && !tried[kind] {
				tried[kind] = true
				trials = append(trials, Trial{s.Text, s.label, without.Classify(s.Text)})
			}
		}
	}
	m := fit(samples, labels)
	m.calibrate(trials)
	m.repeats = repeatsOf(examples, labels)
	for i, t := range trials {
		if g := m.Classify(t.Text); g.Repeat {
			trials[i].Guess = g
		}
	}
	return m, trials, nil
}

// samplesOf returns each text once, with the label that most of its highest rank give it. A tie keeps each label.
func samplesOf(examples []Example) (samples []sample, labels []string) {
	byText := map[string][]Example{}
	for _, e := range examples {
		if e.Text = strings.Join(words(e.Text), " "); e.Text != "" {
			byText[e.Text] = append(byText[e.Text], e)
		}
	}
	var f features
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		rank := slices.MaxFunc(byText[text], func(a, b Example) int { return cmp.Compare(a.Rank, b.Rank) }).Rank
		votes, most := map[string]int{}, 0
		for _, e := range byText[text] {
			if e.Rank == rank {
				votes[e.Label]++
				most = max(most, votes[e.Label])
			}
		}
		f.extract(text)
		hashes := slices.Clip(slices.Compact(slices.Sorted(slices.Values(f.hashes))))
		for _, label := range slices.Sorted(maps.Keys(votes)) {
			if votes[label] == most {
				samples = append(samples, sample{Example: Example{text, label, rank}, hashes: hashes, shape: f.shapes[1]})
				labels = append(labels, label)
			}
		}
	}
	labels = slices.Compact(slices.Sorted(slices.Values(labels)))
	for i := range samples {
		samples[i].label, _ = slices.BinarySearch(labels, samples[i].Label)
	}
	return samples, labels
}

// fold is the same for texts that differ only in their numbers.
func (s *sample) fold() int { return int(s.shape >> 8 % folds) }

// quantile returns the value of a sign that a share of the right trials fall below.
func quantile(trials []Trial, sign int, share float64) float32 {
	var values []float32
	for _, t := range trials {
		if t.Guess.Label == t.Label && t.Guess.signs[constant] != 0 {
			values = append(values, t.Guess.signs[sign])
		}
	}
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)))]
}

// calibrate learns from trials how to judge a guess, judges them, and draws the curve.
func (m *Model) calibrate(trials []Trial) {
	m.Examples, m.odds = len(trials), fitOdds(trials)
	// A few odd examples must not open the gate to everything.
	m.minFamiliarity = min(max(quantile(trials, familiarity, strangeShare), quantile(trials, familiarity, 0.5)/2), maxMinFamiliarity)
	m.minScore = min(quantile(trials, best, weakShare), maxMinScore)
	for i := range trials {
		trials[i].Guess = m.judge(trials[i].Guess)
	}
	sure := slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return !t.Guess.Familiar })
	slices.SortStableFunc(sure, func(a, b Trial) int { return cmp.Compare(b.Guess.Confidence, a.Guess.Confidence) })
	var p Point
	drawn := 0
	for i, t := range sure {
		p.Confidence, p.Decided = t.Guess.Confidence, i+1
		if t.Guess.Label == t.Label {
			p.Right++
		}
		if last := i+1 == len(sure); last || sure[i+1].Guess.Confidence < p.Confidence && p.Decided-drawn > len(sure)/curvePoints {
			m.Curve, drawn = append(m.Curve, p), p.Decided
		}
	}
}

// These leave room for a new name or phrase, even if the examples are all made of the same few words.
const (
	maxMinFamiliarity = 0.7
	maxMinScore       = 0.6
)

// fitOdds is a logistic regression of being right on the signs. It leans toward trusting the lead, which decides where no trial is wrong.
func fitOdds(trials []Trial) [signCount]float32 {
	const (
		steps = 1500
		rate  = 1.0
	)
	prior := [signCount]float32{lead: 3}
	odds := prior
	for range steps {
		var slope [signCount]float64
		for _, t := range trials {
			miss := logistic(odds, t.Guess.signs)
			if t.Guess.Label == t.Label {
				miss--
			}
			for i, sign := range t.Guess.signs {
				slope[i] += miss * float64(sign)
			}
		}
		for i := range odds {
			odds[i] -= float32(rate * (slope[i] + float64(odds[i]-prior[i])) / float64(len(trials)+1))
		}
	}
	return odds
}
