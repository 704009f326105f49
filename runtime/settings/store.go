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
	// How much it may hold in values, and again in history. Past that, what was
	// used longest ago is dropped, whatever its ttl. Default: 64MiB.
	MaxBytes Size `key:"max_bytes"`
}

// Redis is a store on a Redis server. Set one of addr, sentinel and cluster.
type Redis struct {
	// A single server.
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
	// What every key starts with, before the relay's name. Default: hikyaku.
	KeyPrefix string `key:"key_prefix"`
	// The time allowed for one try of an operation, once it has a connection. Default: 50ms.
	Timeout time.Duration `key:"timeout"`
	// How a failed operation is repeated. Default: 2 attempts, 10ms apart.
	Retry Retry `key:"retry"`
	// Stops calls to a server that is down. By default it opens after 5 requests, for 2s.
	CircuitBreaker CircuitBreaker `key:"circuit_breaker"`
}

// Sentinel finds a Redis master.
type Sentinel struct {
	// The name that the Sentinels know the master by.
	MasterName string `key:"master_name,required"`
	// The Sentinels.
	Addrs []string `key:"addrs,required" is:"address"`
	// The Sentinels' own password.
	Password string `key:"password"`
}

// Cluster finds a Redis Cluster.
type Cluster struct {
	// Some of its nodes.
	Addrs []string `key:"addrs,required" is:"address"`
}

// Dedupe drops a message whose key has been seen.
type Dedupe struct {
	// What makes two messages the same. One for which it is empty or fails passes.
	Key Template `key:"key,required" is:"key"`
	// How long a key is remembered. Default: 1h.
	TTL time.Duration `key:"ttl"`
	// Where keys are kept. Default: the first store.
	Store string `key:"store,fixed" is:"store"`
}

func (MemoryStore) driver() {}
func (Redis) driver()       {}
