// Package deploy makes what runs a relay somewhere: its OCI image, and the files that start and watch it.
//
// Nothing of the building machine goes into an image: no clock, owner, file mode or
// certificate. So the same binary and base give the same digest.
package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/report"
	"github.com/hikyakuc/hikyakuc/internal/secretref"
	"github.com/hikyakuc/hikyakuc/runtime/value"
	"github.com/hikyakuc/hikyakuc/templates"
)

// Formats lists what can be written.
var Formats = []string{"kubernetes", "systemd", "compose", "prometheus", "grafana"}

// stopMargin is added to the relay's own grace period, so that the relay ends first.
const stopMargin = 5 * time.Second

// endpointPause is how long a pod goes on serving after Kubernetes has begun to take it out of its Service.
const endpointPause = 5 * time.Second

// Options are what a spec cannot say. Each has a default made from the relay's name.
type Options struct {
	// Image is for containers, and Binary for systemd.
	Image, Binary string
	// Namespace is for Kubernetes, and has no default.
	Namespace string
	// Selector is for Prometheus and Grafana: the label matchers that find this relay's metrics.
	Selector string
}

// A deployment is what the templates see.
type deployment struct {
	Options
	Name string // fit for DNS
	Dir  string
	User int

	Grace int // seconds
	// Ports are those that can be reached from outside.
	Ports []port
	// Served are those of Ports that a Service exposes, which the admin API is not.
	Served []port
	// Admin is the admin API's port, if there is one.
	Admin *report.Port
	// SecretVars and Vars are names of environment variables.
	SecretVars, Vars []string
	optional         []string // of Vars
	Mounts           []mount
	Volumes          []volume
	// Writable are the absolute folders that a service writes in.
	Writable   []string
	Gigabytes  int64 // of each volume
	Mebibytes  int64 // the limit of memory
	Scraped    bool  // it serves metrics where they can be reached
	Privileged bool  // it binds a port below 1024
	UsesHome   bool  // it has a file in a home folder, which systemd would hide
	Notes      []string
}

// IsOptional reports whether the relay starts without a variable.
func (d *deployment) IsOptional(name string) bool { return slices.Contains(d.optional, name) }

// Pause returns the seconds between the end of a pod's place in its Service and the signal to stop.
func (d *deployment) Pause() int {
	if len(d.Served) == 0 {
		return 0
	}
	return int(endpointPause.Seconds())
}

// PodGrace returns the seconds allowed for the pause and the stop together.
func (d *deployment) PodGrace() int { return d.Pause() + d.Grace }

type port struct {
	report.Port
	Name string
}

type volume struct{ Name, Path string }

// A mount is credential files in one folder. If that holds other things too, it has one file, mounted alone.
type mount struct {
	Name, Path string
	Alone      bool
	Files      []file
}

type file struct{ Key, Base, Path, Source string }

// Write writes the file of one of [Formats].
func Write(w io.Writer, p *plan.Plan, format string, o Options) error {
	if o.Namespace != "" && (format != "kubernetes" || !dnsLabel.MatchString(o.Namespace)) {
		return errors.New("a namespace is for kubernetes, and must be at most 63 lower-case letters, digits and hyphens")
	}
	if format == "prometheus" || format == "grafana" {
		m, err := monitor(p, o.Selector)
		if err != nil {
			return err
		}
		if format == "grafana" {
			return m.writeDashboard(w)
		}
		return m.writeAlerts(w)
	}
	if o.Selector != "" {
		return errors.New("a selector is for prometheus and grafana")
	}
	d, err := describe(p, format != "systemd")
	if err != nil {
		return err
	}
	d.Namespace = o.Namespace
	d.Image, d.Binary = cmp.Or(o.Image, d.Name+":latest"), cmp.Or(o.Binary, "/usr/local/bin/"+d.Name)
	// JSON strings are YAML strings. Compose and systemd expand what the replacers double.
	quote := func(expands *strings.Replacer) func(string) string {
		return func(text string) string { return expands.Replace(string(value.AppendString(nil, text))) }
	}
	functions := template.FuncMap{
		"upper": strings.ToUpper, "yaml": quote(strings.NewReplacer()),
		"compose": quote(strings.NewReplacer("$", "$$")), "systemd": quote(strings.NewReplacer("%", "%%")),
	}
	return template.Must(template.New(format).Funcs(functions).ParseFS(templates.Deploy, "deploy/"+format)).Execute(w, d)
}

func describe(p *plan.Plan, contained bool) (*deployment, error) {
	s, buffer := report.SurfaceOf(p), p.Spec.Buffer
	d := &deployment{
		Name: dnsName(p.Spec.Name), Dir: report.WorkDir, User: report.User, Vars: s.Variables, Gigabytes: 1,
		Grace: int(math.Ceil((p.Spec.Server.ShutdownGrace + stopMargin).Seconds())),
	}
	if o := p.Spec.Of(&p.Spec.Server.ShutdownGrace); o != nil && o.Uses != nil {
		d.note("shutdown_grace comes from the environment; keep the time allowed for stopping above it")
	}
	if buffer.Type == "disk" {
		d.Gigabytes += 2 * ((int64(buffer.MaxBytes)-1)>>30 + 1)
	}
	if journal := p.Spec.Journal; journal != nil && journal.Path != "" {
		// Open dead letters and the write-ahead log lie outside max_bytes.
		d.Gigabytes += 2 * ((int64(journal.WithDefaults().MaxBytes)-1)>>30 + 1)
	}
	for i, folder := range s.Volumes() {
		if folder == "/" && contained {
			return nil, errors.New("the spec writes a file in /, which cannot be a volume; give it a folder")
		}
		d.Volumes = append(d.Volumes, volume{"data" + strings.TrimPrefix("-"+strconv.Itoa(i), "-0"), folder})
	}
	d.addPorts(s.Ports, contained)
	d.Served = slices.DeleteFunc(slices.Clone(d.Ports), func(p port) bool { return p.Admin })
	d.Scraped = slices.ContainsFunc(d.Ports, func(p port) bool { return p.Admin }) && *p.Spec.Observability.Metrics.Prometheus
	d.optional = s.Optional
	d.limitMemory(p)
	d.addSecrets(s.Secrets)
	d.addFiles(s.Files, contained)
	return d, nil
}

var (
	notDNS   = regexp.MustCompile(`[^a-z0-9]+`)
	dnsLabel = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
)

func dnsName(name string) string {
	if name = notDNS.ReplaceAllString(strings.ToLower(name), "-"); name[0] < 'a' {
		name = "relay-" + name
	}
	return strings.TrimRight(name[:min(len(name), 45)], "-")
}

func (d *deployment) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func (d *deployment) addPorts(ports []report.Port, contained bool) {
	for _, p := range ports {
		name := fmt.Sprint(p.Protocol, "-", p.Number)
		if p.Admin {
			name, d.Admin = "admin", &p
		}
		d.Privileged = d.Privileged || p.Number > 0 && p.Number < 1024
		switch {
		case !contained:
		case p.Number == 0:
			d.note("the port of %s, %+q, is not known before the start; add it", p.Of, p.Address)
		case p.Loopback:
			d.note("%s listens on %+q, which nothing outside the container can reach", p.Of, p.Address)
		case !slices.ContainsFunc(d.Ports, func(other port) bool { return other.Name == name }):
			d.Ports = append(d.Ports, port{p, name})
		}
	}
}

var variable = regexp.MustCompile(`^\w+$`)

func (d *deployment) addSecrets(secrets []report.Secret) {
	for _, s := range secrets {
		refs, _ := secretref.Parse(strings.Join(s.From, ",")) // they have been checked
		if first := refs[0]; first.Scheme == "env" && variable.MatchString(first.Location) && !slices.Contains(d.SecretVars, first.Location) {
			d.SecretVars = append(d.SecretVars, first.Location)
		}
		if _, missing := refs[0].Expand(nil); missing != nil {
			d.note("secret %s needs the argument --var NAME=VALUE for %+q", s.Name, missing)
		}
	}
	d.Vars = slices.DeleteFunc(d.Vars, func(name string) bool { return slices.Contains(d.SecretVars, name) })
}

var notKey = regexp.MustCompile(`[^\w.-]+`)

func (d *deployment) addFiles(files []report.File, contained bool) {
	keys := map[string]bool{}
	for _, f := range files {
		d.UsesHome = d.UsesHome || within(f.Path, "/home", "/root", "/run/user")
		switch known := !strings.Contains(f.Path, "{{") && !strings.Contains(f.Path, "${"); {
		case f.Written && known && !contained && path.IsAbs(f.Path):
			d.allowWrites(f)
		case f.Written && known:
		case f.Written:
			d.note("the path %+q of %s is known only when the relay runs; keep it in a folder that is writable here", f.Path, f.Of)
		case !f.Credential || !known || !contained:
			d.note("%s reads %+q; make that file readable to the relay", f.Of, f.Path)
		default:
			full := report.InImage(f.Path)
			key := notKey.ReplaceAllString(path.Base(full), "_")
			for keys[key] {
				key = "_" + key
			}
			keys[key] = true
			d.mount(file{key, path.Base(full), full, f.Path})
		}
	}
}

func within(file string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path.Clean(file), folder+"/") })
}

// allowWrites lets a systemd service write a file with an absolute path, or says why it cannot.
func (d *deployment) allowWrites(f report.File) {
	switch folder := path.Dir(f.Path); {
	case f.Path == "/dev/null":
	case within(f.Path, "/dev"):
		d.note("%s writes %+q, which the service cannot open; for the journal, use type: stdout", f.Of, f.Path)
	case within(f.Path, "/tmp", "/var/tmp"):
		d.note("%s writes %+q, which systemd deletes when the service stops; use a relative path", f.Of, f.Path)
	case !slices.Contains(d.Writable, folder):
		d.Writable = append(d.Writable, folder)
		d.note("%s writes %+q; create a system user named %s, and give it that folder", f.Of, f.Path, d.Name)
	}
}

// mount prefers to mount a folder, whose files Kubernetes renews.
func (d *deployment) mount(f file) {
	folder := path.Dir(f.Path)
	m := mount{Name: fmt.Sprint("files-", len(d.Mounts)), Path: folder, Files: []file{f}}
	hides := func(other string) bool { return strings.HasPrefix(other+"/", strings.TrimSuffix(folder, "/")+"/") }
	if hides(d.Dir) || hides("/etc/ssl/certs") || slices.ContainsFunc(d.Volumes, func(v volume) bool { return hides(v.Path) }) {
		m.Path, m.Alone = f.Path, true
	}
	if i := slices.IndexFunc(d.Mounts, func(other mount) bool { return other.Path == m.Path }); i < 0 {
		d.Mounts = append(d.Mounts, m)
	} else if !m.Alone {
		d.Mounts[i].Files = append(d.Mounts[i].Files, f)
	}
}

// DefaultImage returns the image that the files of a relay run unless told another.
func DefaultImage(relay string) string { return dnsName(relay) + ":latest" }
