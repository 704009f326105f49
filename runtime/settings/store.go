package settings

import "time"

// Store holds the keys that every type of store has.
type Store struct {
	// The name that history, caches, budgets and dedupe know it by.
	Name string `key:"name,required,fixed" is:"name"`
	// redis, or memory for a store that one process keeps to itself.
	Type string `key:"type,required,fixed"`

	Driver Driver
}

// MemoryStore is a store in the relay's own memory.
type MemoryStore struct {
	// The most that the store holds of values such as dedupe keys. History has a separate limit of the same size.
	// Past either, the least recently used entry is dropped, whatever its ttl.
	MaxBytes Size `key:"max_bytes" default:"64MiB"`
}

// Redis is a store on a Redis server. Set one of addr, sentinel and cluster.
type Redis struct {
	// The address of a single server, as host:port.
	Addr string `key:"addr" is:"address"`
	// A master that Sentinels look after.
	Sentinel *Sentinel `key:"sentinel"`
	// A Redis Cluster.
	Cluster *Cluster `key:"cluster"`
	// The ACL user.
	Username string `key:"username"`
	// That user's password.
	Password string `key:"password"`
	// Connect with TLS.
	TLS *TLS `key:"tls"`
	// The database. A cluster has only 0.
	DB int `key:"db"`
	// What every key starts with, before the relay's name.
	KeyPrefix string `key:"key_prefix" default:"hikyaku"`
	// The time allowed for one try of an operation, once it has a connection.
	Timeout time.Duration `key:"timeout" default:"50ms"`
	// How a failed operation is repeated.
	Retry Retry `key:"retry" default:"attempts=2 backoff=10ms max_backoff=1s jitter=equal"`
	// Stops calls to a server that is down. Its default window is short, so that earlier successes do not hide an
	// outage.
	CircuitBreaker CircuitBreaker `key:"circuit_breaker" default:"min_requests=5 open_for=2s half_open_max=1 window=5s"`
}

// Sentinel finds a Redis master.
type Sentinel struct {
	// The name that the Sentinels know the master by.
	MasterName string `key:"master_name,required"`
	// The addresses of the Sentinels, as host:port.
	Addrs []string `key:"addrs,required" is:"address"`
	// The Sentinels' own password.
	Password string `key:"password"`
}

// Cluster finds a Redis Cluster.
type Cluster struct {
	// The addresses of some of the cluster's nodes, as host:port.
	Addrs []string `key:"addrs,required" is:"address"`
}

// Dedupe drops a message whose key has been seen.
type Dedupe struct {
	// A message is dropped if its key has been seen before, as with {{.json.id}}. A message whose key is empty or
	// fails is never dropped.
	Key Template `key:"key,required" is:"key"`
	// How long a key is remembered.
	TTL time.Duration `key:"ttl" default:"1h"`
	// Where keys are kept. Default: the first store.
	Store string `key:"store,fixed" is:"store"`
}

func (MemoryStore) driver() {}
func (Redis) driver()       {}
