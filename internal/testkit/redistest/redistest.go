// Package redistest runs redis-server on loopback, for tests: alone, behind a
// Sentinel, or as a Cluster. Without the program a test is skipped, or fails if
// HIKYAKUC_REQUIRE_TOOLS is set.
//
// Every server has a user that may do only what docs/reference/stores.md says a relay needs.
package redistest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The relay's user, and its rules.
const (
	User     = "relay"
	Password = "relay-password-71"
	Rules    = "~hikyaku:* +get +set +del +incr +pttl +pexpire +lpush +lrange +lset +lrem +hset +hget +hgetall +hdel +scan +eval +evalsha +select +ping +cluster|shards +cluster|slots +asking"
)

const (
	adminPassword = "admin-password-38"
	masterName    = "main"
	dataConfig    = "save \"\"\nmasterauth " + adminPassword + "\nrepl-diskless-sync-delay 0\nuser " + User + " on >" + Password + " " + Rules + "\n"
)

// A Redis is servers that together hold one set of keys.
type Redis struct {
	// Settings reach it as [User], with a timeout that a busy machine can meet.
	Settings settings.Redis
	Masters  []*Node

	t                 testing.TB
	replica, sentinel *Node
}

func newRedis(t testing.TB, masters ...*Node) *Redis {
	return &Redis{Settings: settings.Redis{Username: User, Password: Password, Timeout: 5 * time.Second}, Masters: masters, t: t}
}

func startData(t testing.TB, config string) *Node {
	t.Helper()
	return startNode(t, goredis.Options{}, func(port int) string { return fmt.Sprintf("%sport %d\n%s", dataConfig, port, config) })
}

// Standalone starts one server.
func Standalone(t testing.TB) *Redis {
	t.Helper()
	r := newRedis(t, startData(t, ""))
	r.Settings.Addr = r.Masters[0].Addr
	return r
}

// TLS starts one server that speaks only TLS and demands a client certificate.
func TLS(t testing.TB) *Redis {
	t.Helper()
	files := testkit.NewTLS(t)
	config, err := tlsconf.Client(files.Client())
	testkit.Must(t, err)
	r := newRedis(t, startNode(t, goredis.Options{TLSConfig: config}, func(port int) string {
		return fmt.Sprintf("%sport 0\ntls-port %d\ntls-cert-file %q\ntls-key-file %q\ntls-ca-cert-file %q\n",
			dataConfig, port, files.ServerCert, files.ServerKey, files.CA)
	}))
	r.Settings.Addr, r.Settings.TLS = r.Masters[0].Addr, files.Client()
	return r
}

// Sentinel starts a master, its replica, and a Sentinel with a password of its own.
func Sentinel(t testing.TB) *Redis {
	t.Helper()
	master := startData(t, "")
	r := newRedis(t, master)
	r.replica = startData(t, "replicaof 127.0.0.1 "+master.port())
	await(t, "the replica", func() bool { return strings.Contains(master.info("replication"), "state=online") })
	r.sentinel = startNode(t, goredis.Options{}, func(port int) string {
		return fmt.Sprintf("port %d\nsentinel monitor %[2]s 127.0.0.1 %[3]s 1\nsentinel auth-pass %[2]s %[4]s\nsentinel failover-timeout %[2]s 3000\n",
			port, masterName, master.port(), adminPassword)
	}, "--sentinel")
	r.Settings.Sentinel = &settings.Sentinel{MasterName: masterName, Addrs: []string{r.sentinel.Addr}, Password: adminPassword}
	return r
}

// Failover lets the replica catch up, calls fail with the master, and returns
// once the Sentinel has promoted the replica. fail should kill or freeze it.
func (r *Redis) Failover(fail func(*Node)) {
	r.t.Helper()
	ctx, master := r.t.Context(), r.Masters[0]
	await(r.t, "the Sentinel to know the replica", func() bool {
		return strings.Contains(fmt.Sprint(r.sentinel.Admin.Do(ctx, "sentinel", "replicas", masterName).Val()), "master-link-status ok")
	})
	await(r.t, "the replica to catch up", func() bool {
		return r.replica.field("replication", "master_repl_offset") == master.field("replication", "master_repl_offset")
	})
	fail(master)
	// Set only now, or a busy machine would cause failovers of its own.
	r.sentinel.do("sentinel", "set", masterName, "down-after-milliseconds", 1000)
	await(r.t, "the failover", func() bool { return strings.Contains(string(r.sentinel.log()), "+switch-master") })
	r.Masters[0], r.replica = r.replica, master
}

// Cluster starts three masters.
func Cluster(t testing.TB) *Redis {
	t.Helper()
	const size, slots = 3, 16384
	r := newRedis(t)
	for i := range size {
		n := r.join(func(n *Node) {
			n.do("cluster", "addslotsrange", i*slots/size, (i+1)*slots/size-1)
			n.do("cluster", "set-config-epoch", i+1)
		})
		r.Masters = append(r.Masters, n)
	}
	for _, n := range r.Masters {
		n.awaitCluster()
	}
	r.Settings.Cluster = &settings.Cluster{Addrs: []string{r.Masters[0].Addr}}
	return r
}

// join starts a node, prepares it, and introduces it to the masters.
func (r *Redis) join(prepare func(*Node)) *Node {
	r.t.Helper()
	bus := 0
	n := startNode(r.t, goredis.Options{}, func(port int) string {
		bus = testkit.FreePort(r.t)
		return fmt.Sprintf("%sport %d\ncluster-enabled yes\ncluster-port %d\n", dataConfig, port, bus)
	})
	prepare(n)
	for _, master := range r.Masters {
		master.do("cluster", "meet", "127.0.0.1", n.port(), bus)
	}
	return n
}

func (n *Node) awaitCluster() {
	n.t.Helper()
	await(n.t, "the cluster", func() bool { return strings.Contains(n.Admin.ClusterInfo(n.t.Context()).Val(), "cluster_state:ok") })
}

// Takeover gives the first master of a cluster a replica, calls fail with that
// master, and promotes the replica.
func (r *Redis) Takeover(fail func(*Node)) {
	r.t.Helper()
	ctx, master := r.t.Context(), r.Masters[0]
	replica := r.join(func(*Node) {})
	replica.awaitCluster()
	replica.do("cluster", "replicate", master.Admin.ClusterMyID(ctx).Val())
	await(r.t, "the replica", func() bool { return replica.field("replication", "master_link_status") == "up" })
	fail(master)
	replica.do("cluster", "failover", "takeover")
	r.Masters[0] = replica
}

// Dump returns the keys that start with prefix, less the prefix, and their values as text.
// It fails the test if one of them would never expire.
func (r *Redis) Dump(t testing.TB, prefix string) map[string]string {
	t.Helper()
	ctx, all := t.Context(), map[string]string{}
	for _, n := range r.Masters {
		keys, err := n.Admin.Keys(ctx, "*").Result()
		testkit.Must(t, err)
		for _, key := range keys {
			name, ours := strings.CutPrefix(key, prefix)
			if !ours {
				continue
			}
			switch n.Admin.Type(ctx, key).Val() {
			case "list":
				all[name] = strings.Join(n.Admin.LRange(ctx, key, 0, -1).Val(), "\n")
			case "hash":
				all[name] = fmt.Sprint(n.Admin.HGetAll(ctx, key).Val())
			case "string":
				all[name] = n.Admin.Get(ctx, key).Val()
			}
			if n.Admin.PTTL(ctx, key).Val() == -1 {
				t.Errorf("%s has no ttl", key)
			}
		}
	}
	return all
}
