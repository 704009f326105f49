package classifier

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// phrases returns every text that takes one part from each list, whose parts are joined by "|".
func phrases(label string, lists ...string) []Example {
	all := []Example{{Label: label}}
	for _, list := range lists {
		var longer []Example
		for _, e := range all {
			for part := range strings.SplitSeq(list, "|") {
				longer = append(longer, Example{Text: e.Text + part, Label: label})
			}
		}
		all = longer
	}
	return all
}

func english() []Example {
	const opens, closes = "Hello, |Please help: |Urgent! |", "| today| again| since Monday"
	return slices.Concat(
		phrases("billing", opens, "my invoice is wrong|I was charged twice|I want a refund|the payment failed", closes),
		phrases("shipping", opens, "my parcel is late|the courier never came|tracking shows nothing|the box was lost", closes),
	)
}

func trained(t testing.TB, examples []Example) *Model {
	m, _, err := Train(examples)
	testkit.Must(t, err)
	return m
}

// decision returns the label that a model is sure of, or "".
func decision(m *Model, text string) string {
	threshold, ok := m.Threshold(0.97)
	if g := m.Classify(text); ok && threshold.Passes(g) {
		return m.Labels[g.Label]
	}
	return ""
}

func TestDecidesOnlyWhatIsFamiliar(t *testing.T) {
	const opens, closes = "すみません、|至急、|お世話になります。|", "|。|、確認してください|、どうすればいいですか"
	japanese := slices.Concat(
		phrases("billing", opens, "請求書が間違っています|二重に請求されました|返金してほしいです|支払いに失敗しました", closes),
		phrases("shipping", opens, "荷物が届きません|配達が遅れています|追跡番号が見つかりません|箱が壊れていました", closes),
	)
	m := trained(t, append(english(), japanese...))
	for text, want := range map[string]string{
		"MY PARCEL IS LATE, again!": "shipping", "hello i was charged twice": "billing", "至急、配達が遅れています、確認": "shipping", "二重に請求されました、返金して": "billing",
		"": "", " ?! ": "", "Wie wird das Wetter morgen?": "", "明日の天気は晴れでしょう": "", "How long do eggs boil?": "", "\xff\xfe": "",
		strings.Repeat(" ", maxText) + "my parcel is late": "",
	} {
		if got := decision(m, text); got != want {
			t.Errorf("%.40q: got %q, want %q", text, got, want)
		}
	}
	if words := m.Words("hello, the courier never came today", 1, 2); !slices.Contains(words, "courier") || slices.Contains(words, "hello") {
		t.Errorf("the words that count are %q", words)
	}
	if n := testing.AllocsPerRun(100, func() { m.Classify("my parcel is late") }); n > 0 && !testkit.Race {
		t.Errorf("a decision makes %v allocations", n)
	}
}

func TestFewExamplesSupportNoPrecision(t *testing.T) {
	all := english()
	if _, ok := trained(t, append(all[:10:10], all[len(all)-10:]...)).Threshold(0.97); ok {
		t.Error("20 examples support 0.97")
	}
	// Repeats, even with other numbers, are no evidence about other texts.
	if threshold, _ := trained(t, alarms(200)).Threshold(0.97); threshold.Confidence <= 1 {
		t.Error("three texts support 0.97 for all")
	}
	random, noise := rand.New(rand.NewPCG(1, 1)), english()
	for i := range noise {
		noise[i].Label = fmt.Sprint(random.IntN(2))
	}
	if _, ok := trained(t, noise).Threshold(0.97); ok {
		t.Error("random labels support 0.97")
	}
}

func alarms(n int) (examples []Example) {
	for i := range n {
		for _, code := range []string{"E101", "E102", "E205"} {
			examples = append(examples, Example{Text: fmt.Sprintf("Device %d reports error %s", i, code), Label: code})
		}
	}
	return examples
}

func TestASentenceThatMachinesRepeatIsDecided(t *testing.T) {
	examples := append(alarms(60), Example{"Device 7 reports error E205", "E101", Corrected})
	m, err := Parse(trained(t, examples).Encode())
	testkit.Must(t, err)
	for text, want := range map[string]string{"device 90210 reports error E102": "E102", "Device 1 reports error E999": "", "Device 300 reports error E205": "", "12 34": ""} {
		if got := decision(m, text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestIdsAndNamesDoNotMakeATextStrange(t *testing.T) {
	m := trained(t, english())
	for _, tail := range []string{"order 48213977", "550e8400-e29b-41d4-a716-446655440000", "Wojciechowski"} {
		if got := decision(m, "Hello, my parcel is late again, "+tail); got != "shipping" {
			t.Errorf("with %q: got %q", tail, got)
		}
	}
}

func TestACorrectionOutranksAModel(t *testing.T) {
	const text = "the gift card is empty"
	examples := append(english(), Example{text, "billing", Corrected})
	m := trained(t, append(examples, slices.Repeat([]Example{{text, "shipping", ByModel}}, 5)...))
	if got := m.Labels[m.Classify(text).Label]; got != "billing" {
		t.Errorf("got %s", got)
	}
}

func TestTheFileIsStableAndHoldsNoText(t *testing.T) {
	examples := english()
	m := trained(t, examples)
	file := m.Encode()
	slices.Reverse(examples)
	if !bytes.Equal(file, trained(t, examples).Encode()) || bytes.Contains(file, []byte("parcel")) {
		t.Error("the file depends on the order of examples, or holds their text")
	}
	read, err := Parse(file)
	testkit.Must(t, err)
	if text := examples[0].Text; read.Classify(text) != m.Classify(text) {
		t.Error("the file's model guesses otherwise")
	}
	for _, bad := range [][]byte{nil, file[:len(Magic)+2], file[:len(file)-1], bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n"))} {
		if _, err := Parse(bad); err == nil {
			t.Errorf("a damaged file of %d bytes was read", len(bad))
		}
	}
}

// No command rewrites this file. It also holds the features to their hashes.
func TestVersion1Opens(t *testing.T) {
	file, err := os.ReadFile("testdata/v1.weights")
	testkit.Must(t, err)
	m, err := Parse(file)
	testkit.Must(t, err)
	if a, b := decision(m, "my parcel is late today"), decision(m, "I want a refund again"); a != "shipping" || b != "billing" {
		t.Errorf("got %q and %q", a, b)
	}
}

func FuzzDecode(f *testing.F) {
	file := trained(f, english()).Encode()
	f.Add(file[len(Magic)+1:], "my parcel")
	f.Fuzz(func(_ *testing.T, data []byte, text string) {
		if m, err := decode(bytes.NewReader(data)); err == nil {
			m.index()
			m.Words(text, m.Classify(text).Label, 3)
		}
	})
}
