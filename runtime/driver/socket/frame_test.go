package socket

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
)

func frames(frame string, datagram bool, input string) []string {
	return framesFrom(strings.NewReader(input), frame, datagram)
}

func framesFrom(in io.Reader, frame string, datagram bool) (got []string) {
	d := decoder{framing: framing{Frame: frame, LengthBytes: 1}, in: bufio.NewReaderSize(in, 16), limit: 20, datagram: datagram}
	d.each(func(frame []byte) { got = append(got, string(frame)) }, func(err error) {
		got = append(got, map[error]string{errTooLarge: "LARGE", errCutShort: "SHORT"}[err])
	})
	return got
}

func TestDecoder(t *testing.T) {
	full := strings.Repeat("x", 20)
	for _, c := range []struct {
		frame       string
		datagram    bool
		input, want string
	}{
		{"newline", false, "a\r\n\n" + full + "\r\n" + full + "x\n" + full + full + "\nb\nc", "a " + full + " LARGE LARGE b c"},
		{"newline", true, "a\nb", "a b"},
		{"length", false, "\x01a\x00\x02b\n\x05c", "a b\n SHORT"},
		{"length", true, "\x15" + full + "x\x01a", "LARGE"},
		{"raw", false, "a\nb\n", "a\nb\n"},
		{"raw", false, full + "x", "LARGE"},
		{"raw", false, "", ""},
	} {
		if got := strings.Join(frames(c.frame, c.datagram, c.input), " "); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.frame, c.input, got, c.want)
		}
	}
}

func TestResetEndsNoLine(t *testing.T) {
	in := io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(syscall.ECONNRESET))
	if got := strings.Join(framesFrom(in, "newline", false), " "); got != "a SHORT" {
		t.Errorf("got %q", got)
	}
}

func FuzzFraming(f *testing.F) {
	f.Add("a\r\nb\n\x01")
	f.Add("{\n\"a\": 1}")
	f.Fuzz(func(t *testing.T, input string) {
		for _, frame := range []string{"newline", "length", "raw"} {
			if slices.ContainsFunc(frames(frame, false, input), func(s string) bool { return s == "" || len(s) > 20 }) {
				t.Errorf("%s: a frame is empty or over the limit", frame)
			}
			for _, datagram := range []bool{false, true} {
				whole, slow := frames(frame, datagram, input), framesFrom(iotest.OneByteReader(strings.NewReader(input)), frame, datagram)
				if !slices.Equal(whole, slow) {
					t.Errorf("%s: %q or %q, as the reads are cut", frame, whole, slow)
				}
			}
			encoded, fault := framing{Frame: frame, LengthBytes: 1}.encode([]byte(input), false)
			if got := frames(frame, false, string(encoded)); fault == "" && len(input) <= 20 && (len(got) != 1 || frame != "newline" && got[0] != input) {
				t.Errorf("%s: became %q", frame, got)
			}
		}
	})
}
