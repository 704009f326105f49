// Package search runs the examples that write to OpenSearch and InfluxDB.
package search

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func exampleFile(t *testing.T, path string) string {
	text, err := os.ReadFile("../../examples/" + path)
	testkit.Must(t, err)
	return strings.ReplaceAll(string(text), "127.0.0.1:9090", "127.0.0.1:0")
}

func TestReadingsReachInfluxDB(t *testing.T) {
	t.Parallel()
	broker, influx := testkit.StartMosquitto(t), testkit.StartInfluxDB(t)
	influx.Query("", "create database sensors")
	relay := rig.BuildNative(t, exampleFile(t, "mqtt-to-influxdb/hikyaku.yaml")).Start(t, rig.Options{
		Env:   rig.Env{"MQTT_URL": broker.URL, "INFLUX_URL": influx.URL},
		Files: map[string]string{"sites.csv": exampleFile(t, "mqtt-to-influxdb/sites.csv")},
	})
	publish := func(topic, lines string) {
		cmd := broker.Client("mosquitto_pub", "-q", "1", "-t", "sensors/"+topic, "-l")
		cmd.Stdin = strings.NewReader(lines)
		testkit.Must(t, cmd.Run())
	}
	has := func(statement, want string) bool { return strings.Contains(influx.Query("sensors", statement), want) }
	testkit.Eventually(t, "the subscription", func() bool {
		publish("new-3/probe", "1\n")
		return has("select * from probe", `"new-3",1]`)
	})

	readings := strings.Repeat("61.5\n", 200)
	publish("boiler-1/celsius", readings)
	influx.Crash()
	influx.Stop()
	publish("boiler-1/celsius", "offline\n"+readings)
	influx.Start()
	testkit.Eventually(t, "every reading", func() bool {
		return has("select count(value), sum(value) from celsius where site = 'Lyon, east' and floor = '0'", "[[0,400,24600]]")
	})
	if dead := rig.Lines(relay.Stop().Read("data/dead.jsonl")); len(dead) != 1 || !strings.Contains(dead[0], "offline") {
		t.Errorf("the dead letters are %q", dead)
	}
}

func TestLogsReachOpenSearch(t *testing.T) {
	t.Parallel()
	server := testkit.StartOpenSearch(t)
	crash := func() {
		server.Crash()
		server.AwaitShards()
	}
	indexLogs(t, server.URL, crash, func() (documents []document) {
		var answer struct {
			Hits struct{ Hits []document }
		}
		server.Ask("POST", "/app-*/_refresh", "")
		_ = json.Unmarshal([]byte(server.Ask("GET", "/app-*/_search?size=10000", "")), &answer) // it is asked again
		return answer.Hits.Hits
	})
}

// TestLogsReachAStandIn is the same without the wait for a real server.
func TestLogsReachAStandIn(t *testing.T) {
	t.Parallel()
	var stored sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil { // the relay was killed
			return
		}
		var items []string
		for lines := rig.Lines(string(body)); len(lines) > 0; lines = lines[2:] {
			var action struct{ Create document }
			if json.Unmarshal([]byte(lines[0]), &action) != nil || json.Unmarshal([]byte(lines[1]), &action.Create.Source) != nil {
				t.Errorf("got %q", lines[:2])
			}
			status := 201
			if _, exists := stored.LoadOrStore(lines[0], action.Create); exists {
				status = 409
			}
			items = append(items, fmt.Sprintf(`{"create":{"status":%d}}`, status))
		}
		fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
	}))
	t.Cleanup(server.Close)
	indexLogs(t, server.URL, server.CloseClientConnections, func() (documents []document) {
		for _, d := range stored.Range {
			documents = append(documents, d.(document))
		}
		return documents
	})
}

type document struct {
	Index  string                   `json:"_index"`
	Source struct{ Message string } `json:"_source"`
}

// indexLogs writes entries while files are rotated and the relay and the server are killed, and wants each indexed once.
func indexLogs(t *testing.T, url string, crash func(), list func() []document) {
	logrotate := testkit.Need(t, "logrotate", "logrotate", "/usr/sbin/logrotate")
	dir := t.TempDir()
	log := filepath.Join(dir, "logs", "shop", "web.log")
	testkit.Must(t, os.MkdirAll(filepath.Dir(log), 0o700))
	want := map[string]string{} // the index of each message
	write := func() {
		var text strings.Builder
		for range 500 {
			day, message := fmt.Sprint("2026-01-1", len(want)%2), fmt.Sprint("entry ", len(want))
			if len(want)%7 == 0 {
				message += "\n\tat Checkout.pay\n\tat Main.run"
			}
			want[message] = "app-" + day
			fmt.Fprintf(&text, "%sT12:00:00.123Z ERROR %s\n", day, message)
		}
		f, err := os.OpenFile(log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		testkit.Must(t, err)
		defer f.Close()
		_, err = f.WriteString(text.String())
		testkit.Must(t, err)
	}
	rotate := func(mode string) {
		config := filepath.Join(dir, "logrotate.conf")
		testkit.Must(t, os.WriteFile(config, fmt.Appendf(nil, "%q {\nrotate 20\n%s\n}\n", log, mode), 0o600))
		if out, err := exec.Command(logrotate, "-f", "-s", filepath.Join(dir, "state"), config).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	await := func(n int) {
		t.Helper()
		testkit.Eventually(t, fmt.Sprint(n, " documents"), func() bool { return len(list()) >= n })
	}

	spec := strings.Replace(exampleFile(t, "logs-to-opensearch/hikyaku.yaml"), "data/app.positions", `"{{env.POSITIONS}}"`, 1)
	binary := rig.BuildNative(t, spec)
	options := rig.Options{Env: rig.Env{"LOG_DIR": filepath.Join(dir, "logs"), "SEARCH_URL": url, "POSITIONS": filepath.Join(dir, "positions")}}
	write()
	relay := binary.Start(t, options)
	for _, mode := range []string{"create", "copytruncate"} {
		await(len(want) - 1)
		write()
		rotate(mode)
		write()
		await(len(want) - 499) // so that the kill comes before the position is saved
		relay.Kill()
		write()
		rotate(mode)
		write()
		relay = binary.Start(t, options)
	}
	write()
	crash()
	await(len(want))
	if dead := relay.Stop().Read("data/dead.jsonl"); dead != "" {
		t.Errorf("the dead letters are %.500s", dead)
	}
	for _, d := range list() {
		if want[d.Source.Message] != d.Index {
			t.Fatalf("%q is in %s, wrongly or twice", d.Source.Message, d.Index)
		}
		delete(want, d.Source.Message)
	}
	if len(want) > 0 {
		t.Errorf("%d entries are missing", len(want))
	}
}
