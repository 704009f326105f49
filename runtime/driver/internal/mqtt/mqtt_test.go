package mqtt_test

import (
	"context"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mqtt"
	"github.com/hikyakuc/hikyakuc/runtime/driver/mqtt3"
	"github.com/hikyakuc/hikyakuc/runtime/driver/mqtt5"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

type version struct {
	name        string
	source      func(settings.MQTTInput) driver.Source
	destination func(settings.MQTTOutput) driver.Destination
}

var (
	version3 = version{"3.1.1", mqtt3.Source, mqtt3.Destination}
	version5 = version{"5", mqtt5.Source, mqtt5.Destination}
)

func eachVersion(t *testing.T, test func(*testing.T, version)) {
	for _, v := range []version{version3, version5} {
		t.Run(v.name, func(t *testing.T) { test(t, v) })
	}
}

func input(c settings.MQTTClient, filter string) settings.MQTTInput {
	return settings.MQTTInput{MQTTClient: c, Topic: filter, Reconnect: settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond}}
}

func output(c settings.MQTTClient, topic string) settings.MQTTOutput {
	return settings.MQTTOutput{MQTTClient: c, Topic: settings.Template{Text: topic}}
}

func (v version) start(t *testing.T, s settings.MQTTInput) (in *drivertest.Intake, stop func()) {
	source, in := v.source(s), drivertest.NewIntake()
	stop = drivertest.Start(t, source, in)
	drivertest.AwaitHealth(t, source, "<nil>")
	return in, stop
}

func (v version) suite(t *testing.T, c settings.MQTTClient, config ...string) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		broker := testkit.StartMosquitto(t, config...)
		c.URL = broker.URL
		return drivertest.Pair{
			Source:      func() driver.Source { return v.source(input(c, "events/+")) },
			Destination: func() driver.Destination { return v.destination(output(c, "events/a")) },
			Interrupt:   broker.Restart,
			Redelivers:  c.QoS == nil || *c.QoS > 0, Binary: true, Headers: v.name == "5", ID: v.name == "5",
			Servers: []string{"BrokerProcess"}, Broker: &drivertest.Broker{Type: "mqtt"},
		}
	})
}

func TestSuite(t *testing.T) {
	eachVersion(t, func(t *testing.T, v version) {
		t.Run("QoS 0", func(t *testing.T) { v.suite(t, settings.MQTTClient{QoS: new(0)}) })
		t.Run("QoS 2", func(t *testing.T) { v.suite(t, settings.MQTTClient{QoS: new(2)}) })
		t.Run("QoS 1 over TLS", func(t *testing.T) {
			files := testkit.NewTLS(t)
			v.suite(t, settings.MQTTClient{TLS: files.Client()},
				"cafile "+files.CA, "certfile "+files.ServerCert, "keyfile "+files.ServerKey, "require_certificate true")
		})
	})
}

func TestForeignPeers(t *testing.T) {
	eachVersion(t, func(t *testing.T, v version) {
		broker := testkit.StartMosquitto(t)
		c := settings.MQTTClient{URL: broker.URL, QoS: new(2)}
		in, _ := v.start(t, input(c, "devices/#"))
		for qos := range 3 {
			testkit.Must(t, broker.Client("mosquitto_pub", "-V", "5", "-t", "devices/7", "-m", "21.5", "-q", strconv.Itoa(qos),
				"-D", "publish", "user-property", "x-tenant", "acme", "-D", "publish", "correlation-data", "c-1",
				"-D", "publish", "content-type", "text/csv").Run())
			a := in.Next(t)
			a.Ack()
			testkit.WantJSON(t, a.Attributes.Value().Any(),
				`"mqtt.topic":"devices/7"`, fmt.Sprintf(`"mqtt.qos":%d`, qos), `"mqtt.retained":false`, `"mqtt.duplicate":false`, `"mqtt.packet_id":`)
			if a.BodyText() != "21.5" || a.Subject != "devices/7" {
				t.Errorf("got %q on %s", a.Body(), a.Subject)
			}
			if got := a.ContentType() + " " + a.Header.Get("X-Tenant"); v.name == "5" && got != "text/csv acme" || a.ID() == "c-1" {
				t.Errorf("the properties became %s", got)
			}
		}

		keys, m := output(c, "state"), drivertest.Message(`{"on":true}`)
		keys.Retain = true
		_, err := drivertest.Open(t, v.destination(keys)).Send(t.Context(), m)
		testkit.Must(t, err)
		got, err := broker.Client("mosquitto_sub", "-V", "5", "-t", "state", "-q", "2", "-C", "1", "-W", "30", "-F", "%p|%q|%r|%C|%P").Output()
		testkit.Must(t, err)
		want := `{"on":true}|2|1||`
		if v.name == "5" {
			want = `{"on":true}|2|1|application/json|Idempotency-Key:` + m.ID()
		}
		if strings.TrimSpace(string(got)) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestErrors(t *testing.T) {
	broker := testkit.StartMosquitto(t, "max_packet_size 1000", "max_qos 1")
	send := func(v version, c settings.MQTTClient, topic, body string) (err error) {
		c.URL = broker.URL
		d := v.destination(output(c, topic))
		testkit.Must(t, d.Open(drivertest.Host(t, "out")))
		defer d.Close()
		return drivertest.Deliver(t, d, body)
	}
	var anyone settings.MQTTClient
	for _, v := range []version{version3, version5} {
		testkit.Must(t, send(v, settings.MQTTClient{Username: "relay", Password: testkit.BrokerPassword}, "private/a", "a"))
		drivertest.WantRefusal(t, send(v, settings.MQTTClient{Username: "relay", Password: "wrong"}, "a", "a"), "[mqtt:login]")
		drivertest.WantError(t, send(v, anyone, "a/+", "a"), "permanent [template]")
	}
	drivertest.WantRefusal(t, send(version5, anyone, "private/a", "a"), "[mqtt:0x87]")
	drivertest.WantError(t, send(version5, anyone, "a", strings.Repeat("x", 1000)), "permanent [mqtt:0x95]")
	drivertest.WantRefusal(t, send(version5, settings.MQTTClient{QoS: new(2)}, "a", "a"), "[]")
}

func TestClientIDsAndSessions(t *testing.T) {
	var asked []mqtt.Options
	refuse := func(_ context.Context, _ net.Conn, o *mqtt.Options) (mqtt.Client, error) {
		asked = append(asked, *o)
		return nil, net.ErrClosed
	}
	c := settings.MQTTClient{URL: testkit.StartMosquitto(t).URL}
	for range 2 { // each has a host of its own, as replicas do
		drivertest.WantError(t, drivertest.Deliver(t, drivertest.Open(t, mqtt.Destination(output(c, "a"), refuse, true)), "a"), "transient [connect]")
	}
	for _, group := range []string{"", "relays"} {
		keys := input(c, "a")
		keys.Group, keys.Reconnect.MaxAttempts = group, 1
		source := mqtt.Source(keys, refuse)
		testkit.Must(t, source.Open(drivertest.Host(t, "in")))
		testkit.Contains(t, fmt.Sprint(source.Run(t.Context(), drivertest.NewIntake())), "gave up")
	}
	if asked[0].ClientID == asked[1].ClientID || asked[2].ClientID != "hikyaku-test-in" || asked[2].SessionExpiry != math.MaxUint32 || asked[3].SessionExpiry != 86400 {
		t.Errorf("the connections were %+v", asked)
	}
}

func TestFilterLeftInTheSession(t *testing.T) {
	eachVersion(t, func(t *testing.T, v version) {
		broker := testkit.StartMosquitto(t)
		c := settings.MQTTClient{URL: broker.URL}
		_, stop := v.start(t, input(c, "old"))
		stop()
		in, _ := v.start(t, input(c, "new"))
		for _, topic := range []string{"old", "new"} {
			testkit.Must(t, broker.Client("mosquitto_pub", "-q", "1", "-t", topic, "-m", "a").Run())
		}
		a := in.Next(t)
		a.Ack()
		if a.Subject != "new" || in.Rejected.Load() != 1 {
			t.Errorf("got %s, with %d rejected", a.Subject, in.Rejected.Load())
		}
	})
}

func TestCleanSessionAcksOnHandOver(t *testing.T) {
	c := settings.MQTTClient{URL: testkit.StartMosquitto(t).URL}
	keys := input(c, "a")
	keys.CleanSession, keys.Prefetch = true, 1
	in, _ := version5.start(t, keys)
	out := drivertest.Open(t, version5.destination(output(c, "a")))
	for _, body := range []string{"1", "2", "3"} {
		testkit.Must(t, drivertest.Deliver(t, out, body))
		if a := in.Next(t); a.BodyText() != body {
			t.Errorf("got %s, want %s", a.Body(), body)
		}
	}
}
