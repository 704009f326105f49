package value

import (
	"bytes"
	"encoding/json"
	"math"
	"math/bits"
	"reflect"
	"strings"
	"testing"
)

var fuzzPaths = [][]string{{"a"}, {"a", "b"}, {"a", "b", "c"}, {"é"}, {""}, {"\ufffd"}, {"id", "x"}}

var scanSeeds = []string{
	``, ` `, `null`, `nul`, `-`, `-0`, `01`, `1.`, `1e+5`, `1 2`, `[1,]`, `{"a":1,}`, `{"a" 1}`, `"\u12"`, `"\x"`, "\"\t\"",
	`{"a":{"b":{"c":[1,2.50,"x"]}},"id":9007199254740993}`,
	`{"a":{"b":1},"a":{"z":2}}`, `{"\u0061":{"b":true},"\u00e9":null,"":0}`,
	"{\"\xff\":\"\xff\xc3\"}", `["\ud83d\ude00","\ud83d","\ude00\ud83d\u0041","\/\b\u007f\u0000"]`,
	" {\r\n\t\"z\" : [ { } , [ ] ] , \"a\" : \"<\u2028&>\" } ",
	`[[[[[[[[[[{"b":1,"a":[{"y":1,"x":2}]}]]]]]]]]]]`,
	strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth),
	`{"a":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + "}",
}

// FuzzScan holds validity, paths, decoding and encoding to encoding/json.
func FuzzScan(f *testing.F) {
	for _, seed := range scanSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkBody)
}

func checkBody(t *testing.T, body []byte) {
	var doc Doc
	doc.Scan(body, NewPaths(fuzzPaths))
	if _, parsed := Parse(string(body)); doc.Valid() != json.Valid(body) || parsed != doc.Valid() {
		t.Fatalf("Scan says %v, Parse %v, encoding/json %v", doc.Valid(), parsed, json.Valid(body))
	}
	if !doc.Valid() {
		return
	}
	var want any
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.UseNumber()
	if err := dec.Decode(&want); err != nil {
		t.Fatal(err)
	}
	if got := doc.Root().Any(); !reflect.DeepEqual(got, want) {
		t.Fatalf("decoded %#v, want %#v", got, want)
	}
	wantText, _ := json.Marshal(want)
	if got, err := Append(nil, doc.Root()); err != nil || !bytes.Equal(got, wantText) {
		t.Fatalf("encoded %s (%v), want %s", got, err, wantText)
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, body)
	if !bytes.Equal(AppendCompact(nil, string(body)), compact.Bytes()) {
		t.Fatalf("compacted to %s, want %s", AppendCompact(nil, string(body)), &compact)
	}
	for p, keys := range fuzzPaths {
		checkPath(t, &doc, Path(p), keys, want)
	}
}

func checkPath(t *testing.T, doc *Doc, p Path, keys []string, want any) {
	walked := doc.Root()
	for len(keys) > 0 {
		object, _ := want.(map[string]any)
		member, ok := object[keys[0]]
		if !ok {
			break
		}
		walked, _ = walked.Get(keys[0])
		want, keys = member, keys[1:]
	}
	got, left := doc.Nearest(p)
	if _, found := doc.At(p); found != (len(keys) == 0) || len(left) != len(keys) {
		t.Fatalf("path %q: found %v with %q left, want %q left", fuzzPaths[p], found, left, keys)
	}
	if !reflect.DeepEqual(got.Any(), want) || !reflect.DeepEqual(walked.Any(), want) {
		t.Fatalf("path %q: recorded %#v, walked %#v, want %#v", fuzzPaths[p], got.Any(), walked.Any(), want)
	}
}

func FuzzAppend(f *testing.F) {
	f.Add("a\"\\<\xff\u2029\x01é", 1e21)
	f.Add("", 1e-7)
	f.Add("\ufffd", -123456.789e-12)
	f.Fuzz(func(t *testing.T, s string, n float64) {
		want, wantErr := json.Marshal([]any{s, n})
		got, err := Append(nil, Array([]Value{String(s), Float(n)}))
		if (err != nil) != (wantErr != nil) || err == nil && !bytes.Equal(got, want) {
			t.Fatalf("got %s (%v), want %s (%v)", got, err, want, wantErr)
		}
	})
}

func TestCompareNumbers(t *testing.T) {
	ascending := [][]Value{
		{Float(math.Inf(-1))},
		{Number("-1" + strings.Repeat("0", 400))},
		{Number("-18446744073709551617")},
		{Number("-18446744073709551616"), Float(-(1 << 64))},
		{Int(math.MinInt64), Number("-9223372036854775808")},
		{Number("-0"), Int(0), Number("0.0")},
		{Number("1.5"), Float(1.5)},
		{Number("9007199254740992"), Float(1 << 53), Number("9007199254740992.0")},
		{Number("9007199254740993"), Int(1<<53 + 1)},
		{Int(math.MaxInt64)},
		{Number("9223372036854775808"), Float(1 << 63)},
		{Number("1" + strings.Repeat("0", 400))},
		{Float(math.Inf(1)), Number("1e999")},
	}
	for i, left := range ascending {
		for j, right := range ascending {
			for _, a := range left {
				for _, b := range right {
					if got, want := CompareNumbers(a, b), min(max(i-j, -1), 1); got != want {
						t.Errorf("CompareNumbers(%v, %v) = %d, want %d", a.Any(), b.Any(), got, want)
					}
				}
			}
		}
	}
}

func TestReadingAViewDoesNotAllocate(t *testing.T) {
	body := []byte(`{"z":[1,{"y":"a\nb","x":2}],"a":{"b":"é"}}`)
	paths := NewPaths(fuzzPaths)
	var doc Doc
	var out []byte
	if n := testing.AllocsPerRun(10, func() {
		doc.Scan(body, paths)
		out, _ = Append(out[:0], doc.Root())
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestNotVerbatim(t *testing.T) {
	for c := range 256 {
		for at := range 8 {
			text := []byte("abcdefgh")
			text[at] = byte(c)
			if (bits.TrailingZeros64(notVerbatim(load64(View(text))))/8 == at) == verbatim[c] {
				t.Fatalf("wrong for %q", text)
			}
		}
	}
}
