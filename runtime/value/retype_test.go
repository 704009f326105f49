package value_test

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func TestRetype(t *testing.T) {
	for text, want := range map[string]string{
		"": `""`, "~": "null", "True": "true", "yes": `"yes"`, " a ": `" a "`, "[1]": `"[1]"`,
		"42": "42", "42\n": "42", "+7": "7", "-007": "-7", "00": "0", "0x10": "16", "0o17": "15", "1.50": "1.50", ".5": "0.5",
		"123456789012345678901": "123456789012345678901", "+123456789012345678901": "123456789012345678901",
		"1.2.3": `"1.2.3"`, "-Inf": `"-Inf"`, "nan": `"nan"`, "1_000": `"1_000"`, "1e999": `"1e999"`, "0x1p4": `"0x1p4"`,
	} {
		if got, err := value.Append(nil, value.Retype(text)); err != nil || string(got) != want {
			t.Errorf("Retype(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
}
