// Package classifier sorts short texts into labels, and knows when not to.
//
// A text becomes hashed word and character n-grams, weighted by their rarity.
// A linear support vector machine for each label scores it. Examples held out
// of training say how far a score can be trusted, and how strange a text may be.
package classifier

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"
)

// A Model is safe for concurrent use.
type Model struct {
	Labels []string
	// Examples is the number that were held out in turn, and Curve how those fared, the surest first.
	Examples int
	Curve    []Point

	bias  []float32 // by label
	scale float32   // of every weight
	// unseen is the rarity of a feature that no example has.
	unseen float32
	// minFamiliarity and minScore part the texts that are like the examples from the rest.
	minFamiliarity, minScore float32
	// odds weigh the signs of a guess into the log-odds that it is right.
	odds [signCount]float32

	repeats []repeat  // in the order of their shapes
	known   []feature // in the order of their hashes
	weights []weight
	slots   []feature // known, as a hash table
	scratch sync.Pool
}

type feature struct {
	hash     uint32
	rarity   float32 // its inverse document frequency, which is never 0
	from, to uint32  // its weights
}

type weight struct {
	label uint16
	value int16
}

// A Point says that of the held-out examples with at least a confidence, so many were decided and right.
type Point struct {
	Confidence     float32
	Decided, Right int
}

// A Guess is the best label for a text.
type Guess struct {
	Label int
	// Confidence estimates the probability that the label is right, if the text is familiar.
	Confidence float32
	// Familiar says that the text is like the examples.
	Familiar bool
	// Repeat says that many examples differ from the text only in their numbers. The confidence is then how far those agree.
	Repeat bool

	signs signs
}

// signs are what a guess's confidence comes from.
type signs [signCount]float32

const (
	constant    = iota
	lead        // of the best score over the second
	best        // the best score, less what a common label gets for being so
	familiarity // the share of the text that the examples have too
	signCount
)

type scratch struct {
	features
	scores [kinds][]float32
	seen   []uint64 // a bit for each slot
	found  []uint32 // the slots whose bits are set
}

// index makes the hash table.
func (m *Model) index() {
	m.slots = make([]feature, 1<<bits.Len(uint(len(m.known)*3/2)))
	for _, f := range m.known {
		m.slots[m.slotOf(f.hash)] = f
	}
	m.scratch.New = func() any {
		return &scratch{scores: [kinds][]float32{make([]float32, len(m.Labels)), make([]float32, len(m.Labels))}, seen: make([]uint64, len(m.slots)/64+1)}
	}
}

// slotOf returns where a hash is in the table, or would be.
func (m *Model) slotOf(hash uint32) uint32 {
	mask := uint32(len(m.slots) - 1)
	slot := hash >> 1 & mask
	for m.slots[slot].rarity != 0 && m.slots[slot].hash != hash {
		slot = (slot + 1) & mask
	}
	return slot
}

// Classify allocates nothing, once it has seen a text as long.
func (m *Model) Classify(text string) Guess {
	s := m.scratch.Get().(*scratch)
	defer m.scratch.Put(s)
	s.extract(text)
	known, unknown := m.score(s)
	if len(s.found) == 0 {
		return Guess{}
	}
	var norms [kinds]float32
	for kind := range norms {
		norms[kind] = m.scale / float32(math.Sqrt(float64(max(known[kind]+unknown[kind], 1))))
	}
	g := Guess{signs: signs{constant: 1, best: -math.MaxFloat32}}
	second := g.signs[best]
	for label, bias := range m.bias {
		score := bias + float32(s.scores[wordKind][label]*norms[wordKind]) + float32(s.scores[charKind][label]*norms[charKind])
		second = max(second, min(score, g.signs[best]))
		if score > g.signs[best] {
			g.Label, g.signs[best] = label, score
		}
	}
	g.signs[lead] = g.signs[best] - second
	g.signs[best] -= max(m.bias[g.Label], 0)
	g.signs[familiarity] = known[charKind] / max(known[charKind]+unknown[charKind], 1)
	if r, ok := m.repeatOf(s.shapes); ok && int(r.Label) == g.Label {
		return r.guess()
	}
	return m.judge(g)
}

// mostStrange bounds the unknown features that one word counts for, so that a long name does not outweigh the text.
const mostStrange = 6

// score adds up the weights of each distinct feature. It returns the squared lengths of what is known and what is not.
func (m *Model) score(s *scratch) (known, unknown [kinds]float32) {
	clear(s.scores[wordKind])
	clear(s.scores[charKind])
	s.found = s.found[:0]
	start := 0
	for _, p := range s.pieces {
		var strange [kinds]int
		for _, hash := range s.hashes[start:p.end] {
			slot, kind := m.slotOf(hash), hash&1
			f := &m.slots[slot]
			if f.rarity == 0 {
				strange[kind]++
				continue
			}
			if s.seen[slot/64]>>(slot%64)&1 != 0 {
				continue
			}
			s.seen[slot/64] |= 1 << (slot % 64)
			s.found = append(s.found, slot)
			known[kind] += float32(f.rarity * f.rarity)
			scores, rarity := s.scores[kind], f.rarity
			for _, w := range m.weights[f.from:f.to] {
				scores[w.label] += float32(rarity * float32(w.value))
			}
		}
		start = p.end
		if !p.code { // a new id says nothing of the subject
			for kind, n := range strange {
				unknown[kind] += float32(float32(min(n, mostStrange)) * float32(m.unseen*m.unseen))
			}
		}
	}
	for _, slot := range s.found {
		s.seen[slot/64] = 0
	}
	return known, unknown
}

// judge fills in what a guess's signs say.
func (m *Model) judge(g Guess) Guess {
	g.Confidence = float32(logistic(m.odds, g.signs))
	g.Familiar = g.signs[constant] != 0 && g.signs[familiarity] >= m.minFamiliarity && g.signs[best] >= m.minScore
	return g
}

func logistic(odds [signCount]float32, s signs) float64 {
	var sum float32
	for i, sign := range s {
		sum += float32(odds[i] * sign)
	}
	return 1 / (1 + math.Exp(-float64(sum)))
}

// A Threshold tells the guesses that keep a precision from the rest.
type Threshold struct {
	// Confidence is what a guess needs, unless it is a repeat. It is over 1 if the held-out examples do not support the precision.
	Confidence float32
	Precision  float32
}

// Passes reports whether g is sure enough.
func (t Threshold) Passes(g Guess) bool {
	if g.Repeat {
		return g.Confidence >= t.Precision
	}
	return g.Familiar && g.Confidence >= t.Confidence
}

// Threshold returns the lowest that supports a precision. It reports false if no guess can pass.
func (m *Model) Threshold(precision float64) (Threshold, bool) {
	t := Threshold{2, float32(precision)}
	for i, p := range slices.Backward(m.Curve) {
		if lowerBound(p.Right, p.Decided) < precision {
			continue
		}
		if i+1 == len(m.Curve) { // no example was less sure, so below that only the estimate can tell
			p.Confidence = min(p.Confidence, t.Precision)
		}
		t.Confidence = max(p.Confidence, min(0.5, t.Precision)) // never a guess that is more likely wrong
		return t, true
	}
	return t, slices.ContainsFunc(m.repeats, func(r repeat) bool { return t.Passes(r.guess()) })
}

// BestPrecision returns the highest precision that the held-out examples support.
func (m *Model) BestPrecision() (precision float64) {
	for _, p := range m.Curve {
		precision = max(precision, lowerBound(p.Right, p.Decided))
	}
	return precision
}

// lowerBound is Wilson's bound on a share, one standard error below it. So few examples support no high precision.
func lowerBound(right, all int) float64 {
	n := float64(all)
	share := float64(right) / n
	return (share + 1/(2*n) - math.Sqrt(share*(1-share)/n+1/(4*n*n))) / (1 + 1/n)
}

// Words returns up to n words of a text that speak most for a label.
func (m *Model) Words(text string, label, n int) []string {
	s := m.scratch.Get().(*scratch)
	defer m.scratch.Put(s)
	support := map[string]float32{}
	var found []string
	for _, word := range words(text) {
		for _, part := range pieces(word) {
			s.extract(part)
			m.score(s)
			// A word has many more runs of characters than words, which the norms would even out.
			if score := s.scores[wordKind][label] + s.scores[charKind][label]/3; score > 0 && support[part] == 0 {
				support[part], found = score, append(found, part)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(support[b], support[a]) })
	return found[:min(n, len(found))]
}

// pieces returns a word, or its pairs of characters if it is in a script without spaces.
func pieces(word string) (parts []string) {
	runes := []rune(word)
	if len(runes) < 3 || !slices.ContainsFunc(runes, standsAlone) {
		return []string{word}
	}
	for i := range len(runes) - 1 {
		parts = append(parts, string(runes[i:i+2]))
	}
	return parts
}
