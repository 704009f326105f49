package value

import (
	"iter"
	"slices"
	"unsafe"
)

// The scan of a long body notes where the items of its wanted arrays begin, so that a loop over
// one need not read it again. A cut is the place of the array's opening bracket, or of a comma.

const (
	// An array keeps its cuts only while its items are this long on average, which bounds their memory.
	minCutBytes = 64
	spareCuts   = 16
	keptCuts    = 1 << 12
)

// resetCuts keeps their memory, unless that is for a far larger body than the next.
func (d *Doc) resetCuts() {
	if d.cuts = d.cuts[:0]; cap(d.cuts) > keptCuts+4*len(d.text)/minCutBytes {
		d.cuts = nil
	}
}

// cut adds a place to the cuts of an array, which start at an index. If there
// would be too many, it removes them all and reports false.
func (d *Doc) cut(first, place int) bool {
	d.cuts = append(d.cuts, uint32(place))
	if len(d.cuts)-first > spareCuts+(place-int(d.cuts[first]))/minCutBytes {
		d.cuts = d.cuts[:first]
		return false
	}
	return true
}

// Items is [Value.Items], and is quicker for a long array at one of d's paths. d may be nil.
func (d *Doc) Items(v Value) iter.Seq[Value] {
	return func(yield func(Value) bool) { d.eachItem(v, yield) }
}

func (d *Doc) eachItem(v Value, yield func(Value) bool) {
	cuts := d.cutsOf(v)
	if cuts == nil {
		v.eachItem(yield)
		return
	}
	closing := int(cuts[0]) + len(v.text()) - 1
	for i, cut := range cuts {
		end := closing
		if i+1 < len(cuts) {
			end = min(int(cuts[i+1]), closing)
		}
		start := skipSpace(d.text, int(cut)+1)
		if start == closing || !yield(ofToken(d.text[start:trimSpace(d.text, end)])) || end == closing {
			return
		}
	}
}

// cutsOf returns the cuts from the first of v on, or nil if it has none.
func (d *Doc) cutsOf(v Value) []uint32 {
	if d == nil || len(d.cuts) == 0 || v.form != formRawArray {
		return nil
	}
	place := uintptr(unsafe.Pointer(unsafe.StringData(v.text()))) - uintptr(unsafe.Pointer(unsafe.StringData(d.text)))
	if place >= uintptr(len(d.text)) { // it is a view of another text
		return nil
	}
	if i, found := slices.BinarySearch(d.cuts, uint32(place)); found {
		return d.cuts[i:]
	}
	return nil
}
