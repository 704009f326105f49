package influxdb

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// itself is the program ".".
func itself(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Body()...), nil }

func TestSuite(t *testing.T) {
	point := func(dst []byte, m *message.Message) ([]byte, error) {
		return fmt.Appendf(dst, `{"measurement":"m","tags":{"id":%q},"fields":{"body":%s}}`, m.ID(), value.AppendString(nil, m.BodyText())), nil
	}
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		server := testkit.StartInfluxDB(t)
		server.Query("", "create database db")
		return drivertest.Pair{
			Destination: func() driver.Destination { return New(settings.InfluxDB{URL: server.URL, Database: "db"}, point) },
			Source: drivertest.Stored(func() map[string]string {
				var answer struct {
					Results []struct{ Series []struct{ Values [][]any } }
				}
				bodies := map[string]string{}
				if json.Unmarshal([]byte(server.Query("db", "select id, body from m")), &answer) == nil && len(answer.Results) > 0 {
					for _, series := range answer.Results[0].Series {
						for _, row := range series.Values {
							bodies[fmt.Sprint(row[1])] = fmt.Sprint(row[2])
						}
					}
				}
				return bodies
			}),
			Interrupt: server.Crash, ID: true, Servers: []string{"BrokerProcess"},
		}
	})
}

// send sends bodies in one batch, and wants an error that holds each of faults for the body after it.
func send(t *testing.T, d driver.Destination, bodies []string, faults map[int]string) {
	t.Helper()
	var arena message.Arena
	arena.Reset()
	msgs, errs := make([]*message.Message, len(bodies)), make([]error, len(bodies))
	for i, body := range bodies {
		msgs[i] = arena.New([]byte(body))
	}
	d.(driver.Merger).SendBatch(t.Context(), msgs, errs)
	for i, err := range errs {
		if err == nil && faults[i] == "" {
			continue
		}
		if err == nil || faults[i] == "" || driver.Classify(err).Class != driver.Permanent || driver.Classify(err).Refusal {
			t.Errorf("%s gave %v, want %q", bodies[i], err, faults[i])
			continue
		}
		testkit.Contains(t, driver.Explain(err), faults[i])
	}
}

func TestServer(t *testing.T) {
	server := testkit.StartInfluxDB(t)
	keys := settings.InfluxDB{URL: server.URL, Database: "db", Integers: []string{"n"}}
	points := drivertest.Open(t, New(keys, itself))
	drivertest.WantRefusal(t, drivertest.Deliver(t, points, `{"measurement":"m","fields":{"v":1}}`), "[404 4xx]")
	drivertest.WantRefusal(t, points.(driver.Checker).Check(t.Context(), ""), "[404 4xx]")
	server.Query("", "create database db")

	t.Run("text stays text", func(t *testing.T) {
		send(t, points, []string{`{"measurement":"a b,c=d","time":1700000000.123456789,"tags":{"k ,=":"v ,=\"\\é","none":"","x":7},
			"fields":{"f ,=":"say \"hi\"\nm v=1 \\","n":9007199254740993,"ok":true,"v":1e3,"none":null}}`}, nil)
		testkit.Contains(t, server.Query("db", `select * from "a b,c=d"`), `"columns":["time","f ,=","k ,=","n","ok","v","x"]`,
			`[[1700000000123456789,"say \"hi\"\nm v=1 \\","v ,=\"\\é",9007199254740993,true,1000,"7"]]`)
	})
	t.Run("a refused point fails alone", func(t *testing.T) {
		send(t, points, []string{`{"measurement":"m","fields":{"v":1}}`}, nil)
		send(t, points, []string{
			`{"measurement":"m","fields":{"v":2.5},"time":"2026-01-01T00:00:00+01:00"}`,
			`{"measurement":"m","fields":{"v":"text"}}`,
			`{"measurement":"m","fields":{"v":3}}`,
			`{"measurement":"m","fields":{"n":1.5}}`,
			`{"measurement":"m","fields":{"v":1},"time":1700000000000}`,
			`{"measurement":"m","fields":{"v":1},"tags":{"a":"b\nm v=9"}}`,
			`{"measurement":"#m","fields":{"v":1}}`,
			`{"measurement":"m","fields":{"v":1,"time":1}}`,
			`{"measurement":"m","fields":{"v":1},"timestamp":1}`,
			`{"measurement":"m","fields":{"v":null}}`,
			`{"measurement":"m","fields":{"v":4}}`,
		}, map[int]string{1: "field type conflict", 3: "whole number", 4: "precision", 5: "line break", 6: "#", 7: "name time", 8: "timestamp", 9: "not null"})
		testkit.Contains(t, server.Query("db", "select count(v), sum(v) from m"), "[[0,4,10.5]]")
	})
	t.Run("lines that arrive together are all kept", func(t *testing.T) {
		keys.Precision = "s"
		bodies := []string{`raw s="open`, "raw v=x", `{"v":1}`, "# note\r\nraw v=1,s=\"a b\nc\" 1700000000\r\n"}
		for range 2000 {
			bodies = append(bodies, "raw v=1")
		}
		send(t, drivertest.Open(t, New(keys, nil)), bodies, map[int]string{0: "not line protocol", 1: "unable to parse", 2: "not line protocol"})
		testkit.Contains(t, server.Query("db", "select count(v) from raw; select s from raw"), "[[0,2001]]", `[[1700000000000000000,"a b\nc"]]`)
	})
}

func TestVersion2(t *testing.T) {
	requests := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s %s", r.URL, r.Header.Get("Authorization"), body)
		w.WriteHeader(http.StatusNoContent)
	}))
	defer server.Close()
	d := drivertest.Open(t, New(settings.InfluxDB{URL: server.URL + "/influx/", Bucket: "a&b", Org: "o", Token: "t"}, nil))
	testkit.Must(t, drivertest.Deliver(t, d, "m v=1 5"))
	testkit.Contains(t, <-requests, "/influx/api/v2/write?bucket=a%26b&org=o&precision=ns Token t m v=1 5\n")
}

// FuzzLines wants what is written to be whole lines, which read back as themselves.
func FuzzLines(f *testing.F) {
	f.Add("m,a=b\\ c v=1,s=\"x\\\"\n\" 5\r\n#c\nm v=2")
	f.Add(`{"measurement":"m m","tags":{"a":"b=\"c"},"fields":{"s":"\\\n","v":1},"time":1.5}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, d := range []*destination{{}, {point: itself}} {
			out, err := d.lines(nil, message.New([]byte(body)), 1)
			if err != nil {
				continue
			}
			again, err := d.appendLines(nil, strings.Repeat(string(out), 2), 2)
			if string(again) != strings.Repeat(string(out), 2) {
				t.Errorf("%q reads back as %q, %v", out, again, err)
			}
		}
	})
}
