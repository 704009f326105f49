package plan

import (
	"fmt"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestEncodingOfALabel(t *testing.T) {
	for label, want := range map[string]string{
		"latin1": "charmap Windows1252", "ISO-8859-15": "charmap ISO8859_15", "tis-620": "charmap Windows874",
		"logical": "charmap ISO8859_8I", "gb2312": "simplifiedchinese GBK", "sjis": "japanese ShiftJIS",
	} {
		name := new(planner).encoding(&settings.Source{Charset: label}).(Name)
		if got := fmt.Sprint(name.Package, " ", name.Name); got != "golang.org/x/text/encoding/"+want {
			t.Errorf("%s: got %s, want %s", label, got, want)
		}
	}
}
