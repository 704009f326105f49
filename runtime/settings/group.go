package settings

import (
	"cmp"
	"strconv"
	"time"
)

// Group is a destination made of several endpoints, of which one gets each message.
type Group struct {
	// The order in which members are tried. Default: failover.
	Strategy string `key:"strategy" enum:"failover round_robin weighted least_latency"`
	// The endpoints.
	Members []Member `key:"members,required"`
	// Probes the members, and tries those that fail last.
	HealthCheck *HealthCheck `key:"health_check"`
	// Races another member when one is slow. Needs idempotent: true.
	Hedge *Hedge `key:"hedge"`
}

// Member is one endpoint of a group.
type Member struct {
	// The name that logs and metrics know it by. Default: the group's and its index, as in api[0].
	Name string `key:"name,fixed,wired" is:"name"`
	// Its share under the strategy weighted. Default: 1.
	Weight int `key:"weight"`
	Endpoint
}

// HealthCheck probes the members of a group.
type HealthCheck struct {
	// Fetched from the origin of an http member. Default: a connection is enough.
	Path string `key:"path" is:"path"`
	// Default: 10s.
	Interval time.Duration `key:"interval"`
	// Default: 2s.
	Timeout time.Duration `key:"timeout"`
	// How many failures in a row make a member unhealthy. Default: 3.
	UnhealthyAfter int `key:"unhealthy_after"`
	// How many passes in a row make it healthy again. Default: 1.
	HealthyAfter int `key:"healthy_after"`
}

// Hedge races members.
type Hedge struct {
	// How long to wait for an answer before starting another member.
	After time.Duration `key:"after,required"`
	// How many more may be started. Default: 1.
	Max int `key:"max"`
}

// MemberName returns the name of member i of the group with a name.
func (g *Group) MemberName(group string, i int) string {
	return cmp.Or(g.Members[i].Name, group+"["+strconv.Itoa(i)+"]")
}

func (Group) driver() {}
