// Package kafkatest runs franz-go's stand-in for a Kafka cluster on loopback.
package kafkatest

import (
	"net/netip"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// SessionTimeout replaces the one that members ask for, so that a killed one is soon missed.
const SessionTimeout = 4 * time.Second

// A Cluster has one broker, which keeps its address and data from Stop to Resume.
type Cluster struct {
	*kfake.Cluster
	Address string

	t       testing.TB
	options []kfake.Opt
}

// Start returns a cluster that has the topic "events" with partitions, and lasts until the test ends.
func Start(t testing.TB, partitions int32, options ...kfake.Opt) *Cluster {
	c := &Cluster{t: t, options: append(options, kfake.NumBrokers(1), kfake.SeedTopics(partitions, "events"),
		kfake.DataDir(t.TempDir()), kfake.GroupMinSessionTimeout(SessionTimeout))}
	c.Resume()
	c.Address = c.ListenAddrs()[0]
	c.options = append(c.options, kfake.Ports(int(netip.MustParseAddrPort(c.Address).Port())))
	t.Cleanup(c.Stop)
	return c
}

// Stop closes the broker and its connections.
func (c *Cluster) Stop() { c.Close() }

// Resume starts the broker again.
func (c *Cluster) Resume() {
	c.t.Helper()
	cluster, err := kfake.NewCluster(c.options...)
	if err != nil {
		c.t.Fatal(err)
	}
	c.Cluster = cluster
	c.ControlKey(kmsg.JoinGroup.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		request.(*kmsg.JoinGroupRequest).SessionTimeoutMillis = int32(SessionTimeout.Milliseconds())
		return nil, nil, false
	})
}
