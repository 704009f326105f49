package value

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var vectorPaths = NewPaths([][]string{{"a"}, {"a", "b"}, {"a", "b", "c"}, {"é"}, {""}, {"id", "x"}})

// agree holds the vector scanner to the portable one, and reports whether body is valid.
func agree(t *testing.T, body string, paths *Paths) bool {
	t.Helper()
	want := Doc{text: body, paths: paths, spans: make([]span, paths.steps)}
	got := Doc{text: body, paths: paths, spans: make([]span, paths.steps)}
	want.scanBytes()
	if !got.scanTokens() {
		if want.Root().Kind() >= KindArray && !strings.Contains(body, `\`) || slices.ContainsFunc(got.spans, func(s span) bool { return s != span{} }) {
			t.Fatalf("%q: gave up", body)
		}
	} else if !slices.Equal(got.spans, want.spans) {
		t.Fatalf("%q: recorded %v, want %v", body, got.spans, want.spans)
	}
	return want.Valid()
}

func needVectors(t testing.TB) {
	if !vectors {
		t.Skip("this processor has no vector scanner")
	}
}

// FuzzScanTokens moves each body across the edge of a block.
func FuzzScanTokens(f *testing.F) {
	needVectors(f)
	for i, seed := range scanSeeds {
		f.Add(seed, uint8(60-i))
	}
	paths := vectorPaths
	f.Fuzz(func(t *testing.T, body string, shift uint8) {
		agree(t, strings.Repeat(" ", int(shift))+body, paths)
	})
}

// Every short string of tokens is tried, since few faults of grammar need more.
func TestScanTokensKnowsTheGrammar(t *testing.T) {
	needVectors(t)
	paths, n := vectorPaths, 0
	var extend func(body string, left int)
	extend = func(body string, left int) {
		n++
		agree(t, strings.Repeat(" ", 64-n%11)+body+"       ", paths)
		if left > 0 {
			for _, token := range []string{"{", "}", "[", "]", ":", ",", `"a"`, `"a":`, "1"} {
				extend(body+token, left-1)
			}
		}
	}
	extend("{", 6)
	extend("[", 6)
}

func TestScanTokensOnDamagedBodies(t *testing.T) {
	needVectors(t)
	rng, paths, valid := rand.New(rand.NewPCG(1, 2)), vectorPaths, 0
	for range 30000 {
		body := []byte(randomJSON(rng, 0))
		if rng.IntN(2) == 0 {
			const damage = "\"\\{}[]:, \n\x00\x1f\xff0-e.tu"
			body[rng.IntN(len(body))] = damage[rng.IntN(len(damage))]
		}
		if agree(t, string(body), paths) {
			valid++
		}
	}
	if valid < 15000 || valid > 25000 {
		t.Errorf("%d bodies were valid", valid)
	}
}

func randomJSON(rng *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	space := func() string { return pick("", "", "", "", " ", "\r\n\t", strings.Repeat(" ", rng.IntN(80))) }
	if depth > 3 || depth > 0 && rng.IntN(2) == 0 {
		text := strings.Repeat(pick("x", `\\`, `\"`, `\u00e9`, "é", "{[,:]} "), rng.IntN(40))
		return pick("true", "false", "null", "0", "-12.50e+3", `"`+text+`"`, `"`+text+`"`)
	}
	object, entries := rng.IntN(4) > 0, make([]string, rng.IntN(5))
	for i := range entries {
		entries[i] = space() + randomJSON(rng, depth+1) + space()
		if object {
			entries[i] = space() + pick(`"a"`, `"a"`, `"b"`, `"c"`, pick(`"\u0061"`, `"x"`, `"x"`, `"x"`), `"ab"`, `""`, `"é"`, "\"\xff\"", `"id"`) + space() + ":" + entries[i]
		}
	}
	if object {
		return "{" + strings.Join(entries, ",") + space() + "}"
	}
	return "[" + strings.Join(entries, ",") + space() + "]"
}

// The window of tokens slides at every place in these.
func TestScanTokensOnDenseBodies(t *testing.T) {
	needVectors(t)
	for _, item := range []string{"1", "[]", "{}", "[[[1]]]", `{"a":{"a":{}}}`, `"\\\\"`} {
		for n := range 300 {
			body := `{"z":[` + strings.Repeat(item+",", n) + `0],"a":{"b":` + item + `}}`
			if !agree(t, body, vectorPaths) || agree(t, body[:len(body)-n%9-1], vectorPaths) {
				t.Fatalf("%q: wrong", body)
			}
		}
	}
}

// The seeds of FuzzScan are too short for the ways in which long views are read.
func TestLongViewsAgreeWithEncodingJSON(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		checkBody(t, []byte(`{"z":`+randomJSON(rng, 0)+`,"a":[`+randomJSON(rng, 0)+","+randomJSON(rng, 0)+"]}"))
	}
}

func TestTheItemsOfALongArray(t *testing.T) {
	items := []string{`"a,]\"["`, `{"b":[1,{"c":"}"}],"d":2}`, `[[],[ ]]`, `-1.5e3`, `null`, `""`}
	for _, count := range []int{0, 1, 400} {
		want := slices.Repeat(items, count)
		array, ok := Parse("[" + strings.Repeat(" ", longArray) + strings.Join(want, " ,\r\n\t") + "\n]")
		var got []string
		for item := range array.Items() {
			text, _ := Append(nil, item)
			got = append(got, string(text))
		}
		for i := range want {
			want[i] = strings.Replace(want[i], "[ ]", "[]", 1)
		}
		if !ok || !slices.Equal(got, want) {
			t.Errorf("%d times: got %.200q", count, got)
		}
	}
}
