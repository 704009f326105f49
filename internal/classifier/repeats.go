package classifier

import (
	"cmp"
	"slices"
)

// Machines send one sentence again and again, with other numbers in it. Held out whole, such a
// sentence is always new to the model. How far its examples agree says how sure its label is.

const (
	maxRepeats = 20_000
	// minAgreement is the lowest that is kept.
	minAgreement = 0.9
)

// A repeat is a shape of text that many examples have. It is stored as it is.
type repeat struct {
	Shape uint64
	// Agreement is a lower bound on the share of the shape's examples that have the label.
	Agreement float32
	Label     uint16
}

func (r repeat) guess() Guess {
	return Guess{Label: int(r.Label), Confidence: r.Agreement, Familiar: true, Repeat: true}
}

func (m *Model) repeatOf(shapes [2]uint64) (repeat, bool) {
	for _, shape := range shapes {
		if i, ok := slices.BinarySearchFunc(m.repeats, shape, func(r repeat, shape uint64) int { return cmp.Compare(r.Shape, shape) }); ok {
			return m.repeats[i], true
		}
	}
	return repeat{}, false
}

// repeatsOf returns the shapes whose examples agree. A correction to another label rules a shape out.
func repeatsOf(examples []Example, labels []string) (repeats []repeat) {
	byShape := map[uint64][]Example{}
	var f features
	for _, e := range examples {
		f.extract(e.Text)
		for _, shape := range slices.Compact(f.shapes[:]) {
			byShape[shape] = append(byShape[shape], e)
		}
	}
	delete(byShape, 0) // nothing but numbers
	for shape, alike := range byShape {
		votes, most := map[string]int{}, ""
		for _, e := range alike {
			if votes[e.Label]++; votes[e.Label] > votes[most] {
				most = e.Label
			}
		}
		label, known := slices.BinarySearch(labels, most)
		corrected := slices.ContainsFunc(alike, func(e Example) bool { return e.Rank == Corrected && e.Label != most })
		if agreement := lowerBound(votes[most], len(alike)); known && !corrected && agreement >= minAgreement {
			repeats = append(repeats, repeat{shape, float32(agreement), uint16(label)})
		}
	}
	slices.SortFunc(repeats, func(a, b repeat) int {
		return cmp.Or(cmp.Compare(b.Agreement, a.Agreement), cmp.Compare(a.Shape, b.Shape))
	})
	repeats = repeats[:min(len(repeats), maxRepeats)]
	slices.SortFunc(repeats, func(a, b repeat) int { return cmp.Compare(a.Shape, b.Shape) })
	return repeats
}
