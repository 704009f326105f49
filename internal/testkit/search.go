package testkit

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// An HTTPServer is a database that is asked over HTTP.
type HTTPServer struct {
	*BrokerProcess
	URL string
}

// Ask makes a request with a JSON body, and returns the answer's body, which is empty if there is none.
func (s *HTTPServer) Ask(method, path, body string) string {
	r, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return ""
	}
	r.Close = true
	r.Header.Set("Content-Type", "application/json")
	answer, err := (&http.Client{Timeout: Patience}).Do(r)
	if err != nil {
		return ""
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return string(text)
}

// Crash kills the server, and starts it again.
func (s *HTTPServer) Crash() {
	s.t.Helper()
	s.end(os.Kill)
	s.Start()
}

// An InfluxDB is a server of version 1.
type InfluxDB struct{ HTTPServer }

// StartInfluxDB starts one, which has no databases.
func StartInfluxDB(t testing.TB) *InfluxDB {
	t.Helper()
	p := newProcess(t, Need(t, "influxd", "influxdb"), "run", "-config", os.DevNull)
	p.env = []string{
		"INFLUXDB_REPORTING_DISABLED=true", "INFLUXDB_MONITOR_STORE_ENABLED=false", "INFLUXDB_HTTP_LOG_ENABLED=false",
		"INFLUXDB_BIND_ADDRESS=127.0.0.1:" + freePortText(t), "INFLUXDB_HTTP_BIND_ADDRESS=" + p.Addr,
		"INFLUXDB_META_DIR=" + p.path("meta"), "INFLUXDB_DATA_DIR=" + p.path("data"), "INFLUXDB_DATA_WAL_DIR=" + p.path("wal"),
	}
	p.Start()
	return &InfluxDB{HTTPServer{p, "http://" + p.Addr}}
}

// Query returns the answer to a statement, with times in nanoseconds.
func (s *InfluxDB) Query(database, statement string) string {
	return s.Ask("POST", "/query?"+url.Values{"db": {database}, "q": {statement}, "epoch": {"ns"}}.Encode(), "")
}

// An OpenSearch is a cluster of one node.
type OpenSearch struct{ HTTPServer }

// StartOpenSearch starts the one that conda-forge has installed. That is slow, so it skips the test without HIKYAKUC_SOAK.
func StartOpenSearch(t testing.TB) *OpenSearch {
	t.Helper()
	if os.Getenv("HIKYAKUC_SOAK") == "" {
		t.Skip("OpenSearch is slow to start; set HIKYAKUC_SOAK=1")
	}
	program, err := filepath.EvalSymlinks(Need(t, "opensearch", "opensearch, from conda-forge"))
	Must(t, err)
	prefix := strings.TrimSuffix(strings.TrimSuffix(program, "/bin/opensearch"), "/libexec/opensearch")
	// It writes to its own folder, and refuses to run as root, whose folders another user may not reach.
	home, err := os.MkdirTemp("", "opensearch")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	Must(t, exec.Command("cp", "-RL", prefix+"/libexec/opensearch/.", home).Run())
	Must(t, exec.Command("cp", "-RL", prefix+"/lib/jvm", home+"/jvm").Run())
	command := []string{"env", "-C", home, home + "/bin/opensearch"}
	if os.Getuid() == 0 {
		Must(t, exec.Command("chown", "-R", "65534", home).Run())
		command = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, command...)
	}
	p := newProcess(t, command...)
	p.command = append(p.command, "-Enetwork.host=127.0.0.1", "-Ehttp.port="+p.port(), "-Etransport.port="+freePortText(t),
		"-Ediscovery.type=single-node", "-Ecluster.routing.allocation.disk.threshold_enabled=false")
	p.env = []string{"OPENSEARCH_JAVA_HOME=" + home + "/jvm", "OPENSEARCH_TMPDIR=" + home, "OPENSEARCH_JAVA_OPTS=-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"}
	p.Start()
	s := &OpenSearch{HTTPServer{p, "http://" + p.Addr}}
	s.AwaitShards()
	return s
}

// AwaitShards returns when every index can be searched.
func (s *OpenSearch) AwaitShards() {
	s.t.Helper()
	Eventually(s.t, "OpenSearch's shards", func() bool {
		time.Sleep(100 * time.Millisecond)
		return strings.Contains(s.Ask("GET", "/_cluster/health?wait_for_status=yellow&wait_for_no_initializing_shards=true", ""), `"timed_out":false`)
	})
}
