package check

import (
	"cmp"
	"net"
	"path/filepath"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) server(s *settings.Server) {
	if grace := c.Of(&s.ShutdownGrace); s.DrainDelay >= s.WithDefaults().ShutdownGrace && (grace == nil || grace.Uses == nil) {
		c.errorf(&s.DrainDelay, "drain_delay must be shorter than shutdown_grace (%v), which it counts toward", s.WithDefaults().ShutdownGrace)
	}
	if !s.Admin.Disabled {
		return
	}
	const why = "while the admin API is disabled"
	c.ignored(why, &s.Admin.Listen, &s.Admin.Token, &s.Readiness)
	if metrics := &c.Observability.Metrics; metrics.Prometheus != nil && *metrics.Prometheus {
		c.ignored(why, &metrics.Prometheus)
	}
}

// sharedResources finds parts that would fight over a port, a file or stdin.
func (c *checker) sharedResources() {
	var stdin *spec.Origin
	var listeners []*settings.HTTPListen
	read := map[string]*spec.Origin{}
	for i := range c.Sources {
		switch keys := c.Sources[i].Driver.(type) {
		case *settings.LineInput:
			if stdin != nil {
				c.errorf(&c.Sources[i].Type, "stdin is already read by %s", stdin.Owner())
			}
			stdin = c.Of(&c.Sources[i])
		case *settings.FileInput:
			read[filepath.Clean(keys.Path)] = c.Of(keys)
		case *settings.HTTPListen:
			if keys.Listen != "" {
				c.listener(keys, listeners)
				listeners = append(listeners, keys)
			}
		}
	}
	for i := range c.Routes {
		c.loops(&c.Routes[i], read)
	}
}

func (c *checker) listener(l *settings.HTTPListen, earlier []*settings.HTTPListen) {
	if admin := c.Server.Admin; !admin.Disabled && clash(l.Listen, admin.Address()) {
		c.errorf(&l.Listen, "the admin API has this port").Helpf("choose another, or set server.admin.listen")
	}
	for _, other := range earlier {
		switch path := cmp.Or(l.Path, "/"); {
		case l.Listen == other.Listen && path == cmp.Or(other.Path, "/"):
			c.errorf(&l.Listen, "path %s on this address is already served by %s", path, c.Of(other).Owner())
		case l.Listen == other.Listen && !sameTLS(l.TLS, other.TLS):
			c.errorf(&l.Listen, "%s serves this address with other tls settings", c.Of(other).Owner()).Helpf("give both the same tls, or each its own port")
		case l.Listen != other.Listen && clash(l.Listen, other.Listen):
			c.errorf(&l.Listen, "%s has this port as %s", c.Of(other).Owner(), other.Listen).Helpf("write both addresses the same way to share it")
		default:
			continue
		}
		return
	}
}

// clash reports whether two addresses cannot both be bound.
func clash(a, b string) bool {
	hostA, portA, _ := net.SplitHostPort(a)
	hostB, portB, _ := net.SplitHostPort(b)
	everywhere := func(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
	return portA == portB && portA != "0" && portA != "" && (hostA == hostB || everywhere(hostA) || everywhere(hostB))
}

// loops finds a route that, with no filter to stop it, appends to the file that it reads.
func (c *checker) loops(r *settings.Route, read map[string]*spec.Origin) {
	if len(read) == 0 || r.Filter != "" || len(r.Transforms) > 0 {
		return
	}
	for _, d := range c.Destinations {
		out, ok := d.Driver.(*settings.FileOutput)
		if !ok {
			continue
		}
		source := read[filepath.Clean(out.Path)]
		if i := slices.Index(r.To, d.Name); i >= 0 && source != nil && slices.Contains(r.From, source.Name) {
			c.errorf(&r.To[i], "%q appends to the file that %s reads, without end", d.Name, source.Owner())
		}
	}
}
