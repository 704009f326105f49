package settings

import (
	"cmp"
	"strconv"
	"time"
)

// Group is a destination made of several endpoints, of which one gets each message.
type Group struct {
	// The order in which members are tried.
	Strategy string `key:"strategy" enum:"failover round_robin weighted least_latency" default:"failover"`
	// The endpoints.
	Members []Member `key:"members,required"`
	// Probes the members. One that fails its probes is tried only after the healthy ones.
	HealthCheck *HealthCheck `key:"health_check"`
	// When a member is slow to answer, sends the message to another member as well. Needs idempotent: true.
	Hedge *Hedge `key:"hedge"`
}

// Member is one endpoint of a group.
type Member struct {
	// The name that logs and metrics know it by. Default: the group's and its index, as in api[0].
	Name string `key:"name,fixed,wired" is:"name"`
	// With strategy: weighted, this member's share of the messages, relative to the weights of the others.
	Weight int `key:"weight" default:"1"`
	Endpoint
}

// HealthCheck probes the members of a group.
type HealthCheck struct {
	// The path to fetch from each http member's server, such as /healthz. Without it, a member passes if it accepts
	// a connection.
	Path string `key:"path" is:"path"`
	// The time between probes.
	Interval time.Duration `key:"interval" default:"10s"`
	// The time allowed for one probe.
	Timeout time.Duration `key:"timeout" default:"2s"`
	// How many failures in a row make a member unhealthy.
	UnhealthyAfter int `key:"unhealthy_after" default:"3"`
	// How many passes in a row make it healthy again.
	HealthyAfter int `key:"healthy_after" default:"1"`
}

// Hedge races members.
type Hedge struct {
	// How long to wait for an answer before starting another member.
	After time.Duration `key:"after,required"`
	// How many extra members may be started for one message.
	Max int `key:"max" default:"1"`
}

// MemberName returns the name of member i of the group with a name.
func (g *Group) MemberName(group string, i int) string {
	return cmp.Or(g.Members[i].Name, group+"["+strconv.Itoa(i)+"]")
}

func (Group) driver() {}
