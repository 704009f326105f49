package classifier

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
)

// A file of weights, in version 1, is little-endian:
//
//	Magic, version (1 byte)
//	header
//	the labels, each ended by a line feed
//	a float32 of bias for each label
//	the points of the curve, the repeats, the features in the order of their hashes, and their weights
//	a CRC-32 of all before it
const (
	// Magic starts every file of weights. Its NUL tells git that the file is not text.
	Magic   = "hikyakuc weights\x00"
	version = 1
	// MaxFileBytes is more than any file that Train makes.
	MaxFileBytes = 8 << 20
)

type header struct {
	LabelBytes, Points, Repeats, Features, Weights, Examples uint32
	Scale, Unseen, MinFamiliarity, MinScore                  float32
	Odds                                                     [signCount]float32
}

type storedPoint struct {
	Confidence     float32
	Decided, Right uint32
}

type storedFeature struct {
	Hash    uint32
	Rarity  uint16 // in units of 1/rarityUnit
	Weights uint16
}

const rarityUnit = 1024

var errDamaged = errors.New("it is damaged")

// Encode returns the model as a file.
func (m *Model) Encode() []byte {
	labels := strings.Join(m.Labels, "\n") + "\n"
	points := make([]storedPoint, len(m.Curve))
	for i, p := range m.Curve {
		points[i] = storedPoint{p.Confidence, uint32(p.Decided), uint32(p.Right)}
	}
	known := make([]storedFeature, len(m.known))
	for i, f := range m.known {
		known[i] = storedFeature{f.hash, uint16(f.rarity * rarityUnit), uint16(f.to - f.from)}
	}
	weights := make([]uint32, len(m.weights))
	for i, w := range m.weights {
		weights[i] = uint32(w.label)<<16 | uint32(uint16(w.value))
	}
	h := header{uint32(len(labels)), uint32(len(points)), uint32(len(m.repeats)), uint32(len(known)), uint32(len(weights)), uint32(m.Examples), m.scale, m.unseen, m.minFamiliarity, m.minScore, m.odds}
	file := append([]byte(Magic), version)
	for _, part := range []any{h, []byte(labels), m.bias, points, m.repeats, known, weights} {
		file, _ = binary.Append(file, binary.LittleEndian, part) // each has a fixed size
	}
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file))
}

// Parse reads a file of weights, and keeps none of its memory.
func Parse(file []byte) (*Model, error) {
	rest, ok := bytes.CutPrefix(file, []byte(Magic))
	switch end := len(file) - crc32.Size; {
	case !ok:
		return nil, errors.New("it is not a file of weights")
	case len(rest) <= crc32.Size || binary.LittleEndian.Uint32(file[end:]) != crc32.ChecksumIEEE(file[:end]):
		return nil, errDamaged
	case rest[0] != version:
		return nil, fmt.Errorf("it has version %d, which this release does not know", rest[0])
	}
	m, err := decode(bytes.NewReader(rest[1 : len(rest)-crc32.Size]))
	if err != nil {
		return nil, errDamaged
	}
	m.index()
	return m, nil
}

// readAll reads n values, unless r is too short for them.
func readAll[T any](r *bytes.Reader, n uint32, err *error) []T {
	var one T
	if *err == nil && int64(n)*int64(binary.Size(one)) > int64(r.Len()) {
		*err = io.ErrUnexpectedEOF
	}
	if *err != nil {
		return nil
	}
	values := make([]T, n)
	*err = binary.Read(r, binary.LittleEndian, values)
	return values
}

func decode(r *bytes.Reader) (*Model, error) {
	var h header
	err := binary.Read(r, binary.LittleEndian, &h)
	m := &Model{Examples: int(h.Examples), scale: h.Scale, unseen: h.Unseen, minFamiliarity: h.MinFamiliarity, minScore: h.MinScore, odds: h.Odds}
	m.Labels = strings.Split(strings.TrimSuffix(string(readAll[byte](r, h.LabelBytes, &err)), "\n"), "\n")
	m.bias = readAll[float32](r, uint32(len(m.Labels)), &err)
	for _, p := range readAll[storedPoint](r, h.Points, &err) {
		m.Curve = append(m.Curve, Point{p.Confidence, int(p.Decided), int(p.Right)})
	}
	m.repeats = readAll[repeat](r, h.Repeats, &err)
	var next uint32
	for _, f := range readAll[storedFeature](r, h.Features, &err) {
		m.known = append(m.known, feature{f.Hash, float32(f.Rarity) / rarityUnit, next, next + uint32(f.Weights)})
		if next += uint32(f.Weights); next > h.Weights {
			return nil, errDamaged
		}
	}
	for _, w := range readAll[uint32](r, h.Weights, &err) {
		if int(w>>16) >= len(m.Labels) {
			return nil, errDamaged
		}
		m.weights = append(m.weights, weight{uint16(w >> 16), int16(w)})
	}
	return m, err
}
