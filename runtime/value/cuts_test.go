package value

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestCutsGiveTheSameItems(t *testing.T) {
	needVectors(t)
	rng, paths := rand.New(rand.NewPCG(5, 6)), NewPaths([][]string{{}, {"a"}, {"b", "c"}})
	array := func() string {
		items := make([]string, rng.IntN(1+rng.IntN(60)))
		for i := range items {
			items[i] = " " + randomJSON(rng, 1+rng.IntN(4)) + "\n"
		}
		return "[" + strings.Repeat(" ", rng.IntN(3)) + strings.Join(items, ",") + strings.Repeat(",1", min(len(items), 1)*rng.IntN(2)*rng.IntN(400)) + "]"
	}
	var d Doc
	withCuts, without := 0, 0
	for n := range 600 {
		body := array()
		if n%2 == 0 {
			body = fmt.Sprintf(`{"a":%s,"z":%s,"a":%s,"b":{"c":%s}}`, body, array(), array(), array())
		}
		d.Scan([]byte(body), paths)
		for p := range Path(3) {
			v, _ := d.At(p)
			other, _ := Parse(array())
			for _, v := range append(v.Slice(), v, other) {
				same := func(a, b Value) bool { return a.Kind() == b.Kind() && fmt.Sprint(a.Any()) == fmt.Sprint(b.Any()) }
				if !slices.EqualFunc(slices.Collect(d.Items(v)), v.Slice(), same) {
					t.Fatalf("path %d of %q", p, body)
				}
			}
			if d.cutsOf(v) != nil {
				withCuts++
			} else if v.Kind() == KindArray {
				without++
			}
		}
	}
	if withCuts < 100 || without < 100 {
		t.Errorf("%d arrays had cuts, and %d had none", withCuts, without)
	}
}

func TestCutsOfASteadyStreamAllocateNothing(t *testing.T) {
	body := []byte("[" + strings.Repeat(`"`+strings.Repeat("x", minCutBytes)+`",`, 4*keptCuts) + "0]")
	var d Doc
	if n := testing.AllocsPerRun(5, func() { d.Scan(body, nil) }); n > 0 {
		t.Errorf("a scan allocates %v times", n)
	}
}
