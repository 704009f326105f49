package driver

import "testing"

func TestAppendLine(t *testing.T) {
	for body, want := range map[string]string{
		"{ }\r\n":             "{ }\n",
		"\xff\n":              "\xff\n",
		"\ufeff[\n1,\r\n2]\n": "[1,2]\n",
		"[\n\"\xff\"]":        "[\"\xff\"]\n",
		"two\nlines\n":        "\"two\\nlines\"\n",
		"\xff\n\xfe":          "",
	} {
		got, err := AppendLine([]byte("0\n"), body)
		if string(got) != "0\n"+want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v", body, got, err)
		}
	}
}
