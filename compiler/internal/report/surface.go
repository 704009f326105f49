package report

import (
	"cmp"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/internal/secretref"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The layout of an image. Relative paths in a spec are below WorkDir.
const (
	Binary  = "/relay"
	WorkDir = "/data"
	User    = 65532
)

// A Surface is every port, host, file, secret and variable, each once, that a relay touches outside itself.
// Texts are as the spec has them, so they may hold references, and never a credential.
type Surface struct {
	Ports   []Port   `json:"ports"`
	Hosts   []Host   `json:"hosts"`
	Files   []File   `json:"files"`
	Secrets []Secret `json:"secrets"`
	// Variables are those of {{env.X}}.
	Variables []string `json:"variables"`
	// Optional are those of Variables that have a default wherever they are read.
	Optional []string `json:"optional_variables,omitempty"`
}

// A Cause is the first thing in the spec that needs something.
type Cause struct {
	At string `json:"at,omitempty"`
	Of string `json:"of"`
}

// A Port is an address that the relay listens on.
type Port struct {
	Address  string `json:"address"`
	Protocol string `json:"protocol"` // tcp or udp
	// Number is 0 if it is not known before the start. A variable counts as its default.
	Number   int  `json:"port"`
	Loopback bool `json:"loopback"`
	Admin    bool `json:"admin"`
	Cause
}

// A Host is something that the relay connects to.
type Host struct {
	Host string `json:"host"`
	// Dynamic says that each message can choose it.
	Dynamic bool `json:"dynamic"`
	Cause
}

// A File is one that the relay reads or writes while it runs.
type File struct {
	Path    string `json:"path"`
	Written bool   `json:"written"`
	// Credential marks a secret, a key or a certificate.
	Credential bool `json:"credential"`
	Cause
}

// A Secret is declared, or is the key of a model.
type Secret struct {
	Name string `json:"name"`
	// From are the places tried, such as env:NAME.
	From []string `json:"from"`
	Cause
}

// SurfaceOf returns the surface of a plan.
func SurfaceOf(p *plan.Plan) *Surface {
	s := &Surface{Ports: []Port{}, Hosts: []Host{}, Files: []File{}, Secrets: []Secret{}, Variables: []string{}}
	required := map[string]bool{"VAULT_ADDR": true}
	for _, o := range p.Spec.Origins {
		s.value(o)
		s.service(o)
		for _, use := range o.Uses {
			if !use.Secret {
				s.Variables = append(s.Variables, use.Name)
				required[use.Name] = required[use.Name] || !use.HasDefault
			}
		}
	}
	for i := range p.Spec.Sources {
		s.positions(p.Spec, &p.Spec.Sources[i])
	}
	if admin := &p.Spec.Server.Admin; !admin.Disabled {
		s.port(admin.Listen, "tcp", Cause{At: causeOf(p.Spec.Of(&admin.Listen)).At, Of: "admin API"}).Admin = true
	}
	for i := range p.Spec.Secrets {
		s.secret(p.Spec.Secrets[i], Cause{causeOf(p.Spec.Of(&p.Spec.Secrets[i].Name)).At, "secret " + p.Spec.Secrets[i].Name})
	}
	for _, name := range p.Models {
		s.model(p.Spec, name)
	}
	s.Variables = append(s.Variables[:0], slices.Compact(slices.Sorted(slices.Values(s.Variables)))...)
	s.Optional = slices.DeleteFunc(slices.Clone(s.Variables), func(name string) bool { return required[name] })
	s.Hosts = distinct(s.Hosts, func(h Host) string { return h.Host })
	s.Secrets = distinct(s.Secrets, func(s Secret) string { return s.Name })
	s.Files = distinct(s.Files, func(f File) string { return fmt.Sprint(f.Written, f.Path) })
	s.Ports = distinct(s.Ports, func(p Port) string { return fmt.Sprint(p.Protocol, p.Admin, p.Address) })
	return s
}

func distinct[T any](items []T, key func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}

func causeOf(o *spec.Origin) Cause {
	if o == nil {
		return Cause{}
	}
	return Cause{o.At.String(), cmp.Or(o.Owner(), o.Path)}
}

// value finds out what a scalar is from the tags of its key.
func (s *Surface) value(o *spec.Origin) {
	// Only the models in use are contacted, and a webhook's URL is the relay's own.
	if o.Text == "" || o.Kind == "genkit" || strings.HasSuffix(o.Path, ".webhook.url") || strings.HasPrefix(o.Path, "server.admin.") {
		return
	}
	switch k := o.Key; {
	case k.Name == "listen":
		protocol := "tcp"
		if source, ok := o.Parent.Field.(*settings.Source); ok && source.Type == "udp" {
			protocol = "udp"
		}
		s.port(o.Text, protocol, causeOf(o))
	case k.Is == "url" || k.Is == "address" || k.Is == "host":
		for _, url := range scalar.URLs(o.Text, k.Schemes) {
			host := spec.Authority(url)
			s.Hosts = append(s.Hosts, Host{host, !tmpl.Literal(host), causeOf(o)})
		}
	case strings.Contains(o.Path, ".auth.sns.topics"):
		host, _ := settings.SNSEndpoint(o.Text)
		s.Hosts = append(s.Hosts, Host{Host: cmp.Or(host, "sns.REGION.amazonaws.com"), Cause: causeOf(o)})
	case k.Name == "path" && k.Is == "file":
		s.Files = append(s.Files, File{Path: o.Text, Written: o.Kind != "source", Cause: causeOf(o)})
	case k.Name == "command", k.Name == "file" && o.Kind == "table":
		s.Files = append(s.Files, File{Path: o.Text, Cause: causeOf(o)})
	case strings.HasSuffix(k.Name, "_file"):
		s.Files = append(s.Files, File{Path: o.Text, Credential: true, Cause: causeOf(o)})
	}
}

// positions adds the file in which a source keeps how far it has read.
func (s *Surface) positions(sp *spec.Spec, source *settings.Source) {
	keys, ok := source.Driver.(*settings.FileInput)
	if !ok {
		return
	}
	file, buffer := *keys, ""
	if follow := sp.Of(&keys.Follow); follow != nil && follow.Uses != nil {
		file.Follow = true
	}
	if sp.Buffer.Type == "disk" {
		buffer = sp.Buffer.Path
	}
	if path := file.PositionsFile(sp.Name, source.Name, buffer); path != "" {
		s.Files = append(s.Files, File{Path: path, Written: true, Cause: causeOf(cmp.Or(sp.Of(&keys.Positions), sp.Of(&keys.Follow)))})
	}
}

// service adds the host of a driver whose keys need not name one.
func (s *Surface) service(o *spec.Origin) {
	if row, keys := catalog.At(o); row.Host != nil {
		if host := row.Host(keys); host != "" {
			s.Hosts = append(s.Hosts, Host{Host: host, Cause: causeOf(o)})
		}
	}
}

func (s *Surface) port(address, protocol string, cause Cause) *Port {
	usual := address
	for _, use := range slices.Backward(translate.Uses(address)) {
		if use.HasDefault {
			usual = usual[:use.At.From] + use.Default + usual[use.At.To:]
		}
	}
	host, port, _ := net.SplitHostPort(usual) // one with a reference may not split
	number, _ := strconv.Atoi(port)
	s.Ports = append(s.Ports, Port{address, protocol, number, host == "localhost" || net.ParseIP(host).IsLoopback(), false, cause})
	return &s.Ports[len(s.Ports)-1]
}

func (s *Surface) secret(declared settings.Entry[string], cause Cause) {
	secret := Secret{Name: declared.Name, Cause: cause}
	refs, _ := secretref.Parse(declared.Value) // it has been checked
	for i, ref := range refs {
		secret.From = append(secret.From, ref.String())
		switch {
		case ref.Scheme == "file" && i == 0:
			s.Files = append(s.Files, File{Path: ref.Location, Credential: true, Cause: cause})
		case ref.Scheme == "vault":
			s.Hosts = append(s.Hosts, Host{Host: "{{env.VAULT_ADDR}}", Cause: cause})
			s.Variables = append(s.Variables, "VAULT_ADDR")
			s.Secrets = append(s.Secrets, Secret{"VAULT_TOKEN", []string{"env:VAULT_TOKEN"}, cause})
		}
	}
	s.Secrets = append(s.Secrets, secret)
}

func (s *Surface) model(in *spec.Spec, name *string) {
	provider, _ := catalog.ProviderOf(&in.Genkit, *name)
	cause := Cause{in.Of(name).At.String(), "model " + *name}
	if base := provider.BaseURL(&in.Genkit); base != "" {
		s.Hosts = append(s.Hosts, Host{Host: spec.Authority(base), Cause: cause})
	}
	for _, key := range provider.Keys {
		if key != "CLOUDFLARE_ACCOUNT_ID" || in.Genkit.SystemOne.WorkersAIAccountID == "" {
			s.Secrets = append(s.Secrets, Secret{key, []string{"env:" + key}, cause})
		}
	}
}

// InImage returns where a path of the spec lies in an image. One that starts with a reference is taken to be relative.
func InImage(file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(WorkDir, file)
}

// Volumes returns the folders of an image that must be writable, none inside another.
func (s *Surface) Volumes() (volumes []string) {
	var folders []string
	for _, f := range s.Files {
		if known, _, _ := strings.Cut(f.Path, "{{"); f.Written && !strings.HasPrefix(known, "/dev/") {
			folder := path.Dir(InImage(known + "x"))
			if strings.HasPrefix(folder, WorkDir+"/") {
				folder = WorkDir
			}
			folders = append(folders, folder)
		}
	}
	for _, folder := range slices.Sorted(slices.Values(folders)) {
		if !slices.ContainsFunc(volumes, func(v string) bool { return strings.HasPrefix(folder+"/", v+"/") }) {
			volumes = append(volumes, folder)
		}
	}
	return volumes
}
