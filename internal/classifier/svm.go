package classifier

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// These keep a file under 5MB: 8 bytes for each feature, and 4 for each weight.
const (
	maxFeatures = 150_000
	maxWeights  = 900_000
)

// The settings of training, chosen by cross-validation.
const (
	penalty   = 1    // for a mistake, against the size of the weights
	minWeight = 0.01 // of those that are kept
)

// A sample is an example with its distinct features.
type sample struct {
	shape uint64
	Example
	label  int
	hashes []uint32
}

// A term is one feature of a vector, by its index among those that are known.
type term struct {
	feature uint32
	value   float32
}

// fit returns a model that can score texts, and not yet judge its guesses.
func fit(samples []sample, labels []string) *Model {
	m := &Model{Labels: labels, bias: make([]float32, len(labels))}
	vectors := m.vectorise(samples)
	byLabel := make([][]term, len(labels))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for label := int(next.Add(1) - 1); label < len(labels); label = int(next.Add(1) - 1) {
				byLabel[label], m.bias[label] = separate(samples, vectors, label, len(m.known))
			}
		})
	}
	workers.Wait()
	m.keep(byLabel)
	m.index()
	return m
}

// vectorise chooses the features, the commonest first, and returns each sample's vector of them.
func (m *Model) vectorise(samples []sample) [][]term {
	counts := map[uint32]int{}
	for _, s := range samples {
		for _, hash := range s.hashes {
			counts[hash]++
		}
	}
	rarity := func(count int) float32 {
		return float32(math.Round((math.Log(float64(1+len(samples))/float64(1+count))+1)*rarityUnit) / rarityUnit)
	}
	hashes := slices.Collect(maps.Keys(counts))
	if len(hashes) > maxFeatures {
		slices.SortFunc(hashes, func(a, b uint32) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
		hashes = hashes[:maxFeatures]
	}
	slices.Sort(hashes)
	indexes := make(map[uint32]uint32, len(hashes))
	for i, hash := range hashes {
		m.known, indexes[hash] = append(m.known, feature{hash: hash, rarity: rarity(counts[hash])}), uint32(i)
	}
	m.unseen = rarity(0)

	vectors := make([][]term, len(samples))
	for i, s := range samples {
		var squares [kinds]float32
		vector := make([]term, 0, len(s.hashes))
		for _, hash := range s.hashes {
			value := m.unseen
			if index, ok := indexes[hash]; ok {
				value = m.known[index].rarity
				vector = append(vector, term{index, value})
			}
			squares[hash&1] += float32(value * value)
		}
		for j, t := range vector {
			vector[j].value /= float32(math.Sqrt(float64(squares[m.known[t.feature].hash&1])))
		}
		vectors[i] = vector
	}
	return vectors
}

// separate finds the weights that part one label from the rest. It solves the dual of the squared hinge loss one
// sample at a time, and sets aside those that are far on their own side (Hsieh and others, 2008).
func separate(samples []sample, vectors [][]term, label, features int) (kept []term, bias float32) {
	const (
		maxPasses = 60
		tolerance = 0.1
		length    = kinds + 1 // of every vector with its bias, squared
	)
	weights, alphas := make([]float32, features), make([]float32, len(samples))
	order := make([]int, len(samples))
	for i := range order {
		order[i] = i
	}
	random, active := rand.New(rand.NewPCG(uint64(label), 1)), order
	for range maxPasses {
		random.Shuffle(len(active), func(i, j int) { active[i], active[j] = active[j], active[i] })
		wasAll, worst, stay := len(active) == len(order), float32(0), 0
		for at, i := range active {
			side, score := float32(-1), bias
			if samples[i].label == label {
				side = 1
			}
			for _, t := range vectors[i] {
				score += float32(weights[t.feature] * t.value)
			}
			softness := 0.5 / float32(penalty*samples[i].Rank.weight())
			slope := float32(side*score) - 1 + float32(softness*alphas[i])
			if alphas[i] == 0 && slope > 2*tolerance {
				continue
			}
			active[at], active[stay] = active[stay], i
			stay++
			step := max(-slope/(length+softness), -alphas[i])
			if step == 0 {
				continue
			}
			worst, alphas[i] = max(worst, slope, -slope), alphas[i]+step
			step *= side
			bias += step
			for _, t := range vectors[i] {
				weights[t.feature] += float32(step * t.value)
			}
		}
		active = active[:stay]
		if worst < tolerance && wasAll {
			break
		} else if worst < tolerance {
			active = order
		}
	}
	for i, w := range weights {
		if math.Abs(float64(w)) >= minWeight {
			kept = append(kept, term{uint32(i), w})
		}
	}
	return kept, bias
}

// keep stores the largest weights, by feature.
func (m *Model) keep(byLabel [][]term) {
	sizes := []float32{1}
	for _, terms := range byLabel {
		for _, t := range terms {
			sizes = append(sizes, max(t.value, -t.value))
		}
	}
	var tooSmall float32
	if len(sizes) > maxWeights {
		slices.Sort(sizes)
		tooSmall = sizes[len(sizes)-maxWeights]
	}
	m.scale = slices.Max(sizes) / math.MaxInt16
	byFeature := make([][]weight, len(m.known))
	for label, terms := range byLabel {
		for _, t := range terms {
			if max(t.value, -t.value) > tooSmall {
				byFeature[t.feature] = append(byFeature[t.feature], weight{uint16(label), int16(t.value / m.scale)})
			}
		}
	}
	for i, weights := range byFeature {
		m.known[i].from = uint32(len(m.weights))
		m.weights = append(m.weights, weights...)
		m.known[i].to = uint32(len(m.weights))
	}
}
