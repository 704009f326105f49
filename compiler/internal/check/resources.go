package check

import (
	"cmp"
	"maps"
	"net"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) server(s *settings.Server) {
	if grace := c.Of(&s.ShutdownGrace); s.DrainDelay >= s.WithDefaults().ShutdownGrace && (grace == nil || grace.Uses == nil) {
		c.Errorf(&s.DrainDelay, "drain_delay must be shorter than shutdown_grace (%v), which it counts toward", s.WithDefaults().ShutdownGrace)
	}
	if !s.Admin.Disabled {
		return
	}
	const why = "while the admin API is disabled"
	c.Ignored(why, &s.Admin.Listen, &s.Admin.Token, &s.Admin.Pprof, &s.Readiness)
	if metrics := &c.Observability.Metrics; metrics.Prometheus != nil && *metrics.Prometheus {
		c.Ignored(why, &metrics.Prometheus)
	}
}

// sharedResources finds parts that would fight over a port, a file or stdin.
func (c *checker) sharedResources() {
	var stdin *spec.Origin
	read := map[string]*spec.Origin{}
	for i := range c.Sources {
		switch keys := c.Sources[i].Driver.(type) {
		case *settings.LineInput:
			if stdin != nil {
				c.Errorf(&c.Sources[i].Type, "stdin is already read by %s", stdin.Owner())
			}
			stdin = c.Of(&c.Sources[i])
		case *settings.FileInput:
			read[filepath.Clean(keys.Path)] = c.Of(keys)
		}
	}
	for i := range c.Routes {
		c.loops(&c.Routes[i], read)
	}
	var listeners []listener
	for _, o := range c.Origins {
		if o.Key.Name == "listen" && o.Text != "" && o.Kind != "server" {
			listeners = append(listeners, c.listener(o, listeners))
		} else if o.Key.Is == "file" && o.Kind != "buffer" && c.Buffer.Path != "" && filepath.Clean(o.Text) == filepath.Clean(c.Buffer.Path) {
			o.Errorf(c.Diags, "this is the path of the buffer")
		}
	}
}

// A listener is any driver with the key listen. One that also has the key path can share its port.
type listener struct {
	*spec.Origin
	path string
	tls  *settings.TLS
	udp  bool
}

func (c *checker) listener(o *spec.Origin, earlier []listener) listener {
	driver, driverKeys := catalog.At(o.Parent)
	l := listener{Origin: o, udp: driver.Type == "udp"}
	keys := reflect.ValueOf(driverKeys)
	if api, ok := keys.Interface().(*settings.OpenAIListen); ok {
		l.path = api.Prefix()
	} else if path := keys.Elem().FieldByName("Path"); path.IsValid() {
		l.path = cmp.Or(path.String(), settings.HTTPListen{}.WithDefaults().Path)
	}
	l.tls, _ = keys.Elem().FieldByName("TLS").Interface().(*settings.TLS)
	if admin := c.Server.Admin; !admin.Disabled && !l.udp && clash(l.Text, admin.WithDefaults().Listen) {
		c.Errorf(l.Field, "the admin API has this port").Helpf("choose another, or set server.admin.listen")
	}
	for _, other := range earlier {
		switch shared := l.path != "" && other.path != ""; {
		case l.udp != other.udp:
			continue
		case shared && l.Text == other.Text && l.path == other.path:
			c.Errorf(l.Field, "path %s on this address is already served by %s", l.path, other.Owner())
		case shared && l.Text == other.Text && !sameTLS(l.tls, other.tls):
			c.Errorf(l.Field, "%s serves this address with other tls settings", other.Owner()).Helpf("give both the same tls, or each its own port")
		case shared && l.Text != other.Text && clash(l.Text, other.Text):
			c.Errorf(l.Field, "%s has this port as %s", other.Owner(), other.Text).Helpf("write both addresses the same way to share it")
		case !shared && clash(l.Text, other.Text):
			c.Errorf(l.Field, "%s has this port", other.Owner()).Helpf("only http, ws, sse and openai can share one")
		default:
			continue
		}
		break
	}
	return l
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
		for _, path := range slices.Sorted(maps.Keys(read)) {
			source := read[path]
			if i := slices.Index(r.To, d.Name); i >= 0 && slices.Contains(r.From, source.Name) && catalog.Rereads(source, out) {
				c.Errorf(&r.To[i], "%q appends to the file that %s reads, without end", d.Name, source.Owner())
			}
		}
	}
}
