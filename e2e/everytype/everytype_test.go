// Package everytype checks that all the types of the spec format link into one relay.
package everytype

import (
	_ "embed"
	"encoding/json"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

//go:embed hikyaku.yaml
var spec string

func TestMain(m *testing.M) { rig.Main(m) }

func TestSpecHasEveryType(t *testing.T) {
	text, err := compiler.Schema()
	if err != nil {
		t.Fatal(err)
	}
	var schema struct {
		Defs map[string]struct {
			Properties map[string]struct{ Examples, Enum []json.RawMessage }
		} `json:"$defs"`
	}
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	section := func(key string) string { return regexp.MustCompile(`(?m)^` + key + `:\n( .*\n)+`).FindString(spec) }
	for def, key := range map[string]string{"Source": "sources", "Destination": "destinations", "Store": "stores", "Router": "routes"} {
		property := schema.Defs[def].Properties["type"]
		types := slices.Concat(property.Examples, property.Enum)
		if len(types) == 0 {
			t.Errorf("the schema lists no type of %s", def)
		}
		for _, typ := range types {
			if string(typ) == `"learned"` { // it needs a file, and links no library
				continue
			}
			if !regexp.MustCompile(`type: ` + strings.Trim(string(typ), `"`) + `\b`).MatchString(section(key)) {
				t.Errorf("%s lack the type %s", key, typ)
			}
		}
	}
	for step := range schema.Defs["Transform"].Properties {
		// csv is a key of split, and go needs a package.
		if step != "csv" && step != "go" && !strings.Contains(section("routes"), "- "+step+":") {
			t.Errorf("routes lack the transform %s", step)
		}
	}
}

func TestRelayStartsAndStopsWithEveryServiceDown(t *testing.T) {
	down := hangUp(t)
	relay := rig.Build(t, spec).Start(t, rig.Options{
		Env:   rig.Env{"DOWN": down, "KEY": "not-a-real-key", "AWS_EC2_METADATA_DISABLED": "true", "GCE_METADATA_HOST": down},
		Files: map[string]string{"in.jsonl": "", "sites.csv": "id,town\n7,Lyon\n"},
		Stdin: `{"id": 7, "card": "4242"}` + "\n",
	})
	if got := relay.AwaitOutput(1); got[0] != "7 [redacted]" {
		t.Errorf("the relay wrote %q", got)
	}
	if result := relay.Stop(); result.Status != 0 {
		t.Errorf("the relay ended with status %d", result.Status)
	}
}

// hangUp returns a loopback address that closes each connection.
func hangUp(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			conn.Close()
		}
	}()
	return l.Addr().String()
}
