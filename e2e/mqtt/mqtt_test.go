// Package mqtt tests built relays against a real MQTT broker.
package mqtt

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func start(t *testing.T) brokertest.Server {
	broker := testkit.StartMosquitto(t)
	return brokertest.Server{Env: rig.Env{"URL": broker.URL}, Stop: broker.Stop, Resume: broker.Start}
}

const keys = `type: mqtt, url: "{{env.URL}}", topic: events, client_id: "{{env.REPLICA}}"`

func TestVersion5(t *testing.T) {
	t.Parallel()
	brokertest.Run(t, brokertest.Broker{Source: keys + ", keepalive: 2s, group: relays", Destination: keys, Start: start, Stall: 6 * time.Second, Shares: true})
}

func TestVersion311(t *testing.T) {
	t.Parallel()
	const keys = keys + ", protocol_version: 3.1.1"
	brokertest.Run(t, brokertest.Broker{Source: keys + ", keepalive: 2s", Destination: keys, Start: start, Stall: 6 * time.Second})
}

func TestCopy(t *testing.T) {
	t.Parallel()
	brokertest.RunCopy(t, brokertest.Copy{
		Source: `type: mqtt, url: "{{env.URL}}", topic: events`, Destination: `type: mqtt, url: "{{env.OUT}}", topic: copies`,
		Start: func(t *testing.T) brokertest.Ends {
			broker := testkit.StartMosquitto(t)
			// Each topic has a session, which keeps its messages until they are read.
			subscribe := func(topic string, args ...string) []string {
				args = append(args, "-V", "5", "-c", "-i", topic, "-q", "1", "-t", topic, "-W", "30", "-F", "%x|%C|%D|%R|%F|%P")
				out, err := broker.Client("mosquitto_sub", args...).Output()
				testkit.Must(t, err)
				return rig.Lines(regexp.MustCompile(` ?Idempotency-Key:\w+`).ReplaceAllString(string(out), ""))
			}
			subscribe("events", "-E")
			subscribe("copies", "-E")
			write := func() []string {
				messages := []string{
					"-m \xff\xfe user-property zeta 1 user-property eventType a user-property zeta 2 user-property content-type own content-type text/csv",
					"-m {} correlation-data c-1 response-topic back payload-format-indicator 1",
					"-n correlation-data c-1",
				}
				property := regexp.MustCompile(` (user-property|content-type text|correlation|response|payload)`)
				for _, m := range messages {
					args := strings.Fields("-V 5 -q 1 -t events " + property.ReplaceAllString(m, " -D publish $1"))
					testkit.Must(t, broker.Client("mosquitto_pub", args...).Run())
				}
				return subscribe("events", "-C", strconv.Itoa(len(messages)))
			}
			read := func(n int) []string { return subscribe("copies", "-C", strconv.Itoa(n)) }
			return brokertest.Ends{Env: rig.Env{"URL": broker.URL, "OUT": broker.URL}, Down: "mqtt://" + rig.FreeAddress(t), Write: write, Read: read}
		},
	})
}
