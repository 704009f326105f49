//go:build linux

package main

import (
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const imageSpec = `version: 1
name: Pay_ments
sources: [{ name: in, type: stdin }]
destinations:
  - { name: api, type: https, url: "{{env.API}}" }
  - { name: copy, type: file, path: /var/spool/relay/copy.jsonl, format: body }
routes: [{ name: all, from: [in], to: [api, copy] }]
buffer: { type: disk, path: buffer.db }
server: { admin: { listen: "{{env.ADMIN}}" } }
`

func TestImageArchive(t *testing.T) {
	t.Parallel()
	dir := newProject(t, imageSpec)
	printed, _ := dir.run(0, hikyakuc, "image", "-o", "relay.tar", "--sbom", "sbom.json", "--label", "team=a=b,c")
	dir.run(0, hikyakuc, "build")
	in := func(t *testing.T) *project { return &project{T: t, dir: dir.dir} }

	t.Run("is small", func(t *testing.T) {
		img, err := tarball.ImageFromPath(dir.path("relay.tar"), nil)
		in(t).must(err)
		layers, err := img.Layers()
		in(t).must(err)
		extra := -int64(len(dir.read("relay")))
		for _, layer := range layers {
			size, err := partial.UncompressedSize(layer)
			in(t).must(err)
			extra += size
		}
		t.Logf("%d bytes more than the binary, unpacked", extra)
		if extra < 0 || extra > 300_000 {
			t.Fail()
		}
	})

	t.Run("is what docker load reads", func(t *testing.T) {
		p := in(t)
		tag, err := name.NewTag("pay-ments:latest") // as deploy names it
		p.must(err)
		img, err := tarball.ImageFromPath(p.path("relay.tar"), &tag)
		p.must(err)
		p.must(validate.Image(img))
		p.run(0, testkit.Need(t, "skopeo", "skopeo"), "--insecure-policy", "copy", "docker-archive:relay.tar:pay-ments:latest", "dir:copied")
	})

	t.Run("is OCI to skopeo", func(t *testing.T) {
		p, skopeo := in(t), testkit.Need(t, "skopeo", "skopeo")
		digest, _ := p.run(0, skopeo, "inspect", "--format", "{{.Digest}}", "oci-archive:relay.tar:latest")
		if printed != "pay-ments:latest@"+digest {
			t.Errorf("printed %s for the digest %s", printed, digest)
		}
		text, _ := p.run(0, skopeo, "inspect", "--config", "--raw", "oci-archive:relay.tar")
		p.contains(text, `"User":"65532:65532"`, `"Volumes":{"/data":{},"/var/spool/relay":{}}`, `"Test":["CMD","/relay","healthcheck"]`,
			`"org.opencontainers.image.title":"Pay_ments"`, `"team":"a=b,c"`)
	})

	t.Run("has an SBOM of what is linked", func(t *testing.T) {
		p := in(t)
		var bom struct{ Components []struct{ PURL string } }
		p.must(json.Unmarshal([]byte(p.read("sbom.json")), &bom))
		info, err := buildinfo.ReadFile(p.path("relay"))
		p.must(err)
		for _, dep := range info.Deps {
			p.contains(p.read("sbom.json"), `"purl": "pkg:golang/`+dep.Path+"@"+dep.Version)
		}
		p.contains(p.read("sbom.json"), "go.etcd.io/bbolt@", "pkg:golang/stdlib@1.", "hikyakuc/hikyakuc@v", `"serialNumber": "urn:uuid:`)
		if len(bom.Components) != len(info.Deps)+2 {
			t.Errorf("components: %v", bom.Components)
		}
	})

	t.Run("runs in its own root", func(t *testing.T) { runsInItsOwnRoot(in(t)) })
}

func runsInItsOwnRoot(p *project) {
	if os.Getuid() != 0 {
		p.Skip("chroot needs root")
	}
	p.must(os.Mkdir(p.path("layout"), 0o755))
	p.run(0, "tar", "-xf", "relay.tar", "-C", "layout")
	p.run(0, testkit.Need(p, "umoci", "umoci"), "unpack", "--image", "layout:latest", "bundle")
	var bundle struct {
		Process struct {
			User struct{ UID, GID uint32 }
			Args []string
			Cwd  string
		}
	}
	p.must(json.Unmarshal([]byte(p.read("bundle/config.json")), &bundle))
	process := bundle.Process
	if process.User.UID == 0 || p.read("bundle/rootfs/relay") != p.read("relay") {
		p.Fatalf("the user is %d, or the binary is not that of build", process.User.UID)
	}

	// The sink's certificate joins the image's own roots, which shows that those are read.
	sink, admin := rig.NewTLSSink(p), rig.FreeAddress(p)
	cert, err := os.ReadFile(sink.CertFile)
	p.must(err)
	p.contains(p.read("bundle/rootfs/NOTICES"), "github.com/prometheus/client_golang v", "Apache License")
	const roots = "bundle/rootfs/etc/ssl/certs/ca-certificates.crt"
	p.write(roots, p.read(roots)+string(cert))
	contained := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(p.Context(), process.Args[0], args...)
		cmd.Dir, cmd.Env = process.Cwd, []string{"API=" + sink.URL, "ADMIN=" + admin}
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Chroot: p.path("bundle/rootfs"), Credential: &syscall.Credential{Uid: process.User.UID, Gid: process.User.GID},
		}
		return cmd
	}
	relay := contained()
	relay.Stderr = p.Output()
	stdin, err := relay.StdinPipe()
	p.must(err)
	p.must(relay.Start())
	testkit.Eventually(p, "the health check passes", func() bool { return contained("healthcheck").Run() == nil })
	_, err = io.WriteString(stdin, `{"id":7}`+"\n")
	p.must(errors.Join(err, stdin.Close(), relay.Wait()))
	if !slices.Equal(sink.Bodies(), []string{`{"id":7}`}) || !p.exists("bundle/rootfs/data/buffer.db") {
		p.Errorf("sent %q, or left no buffer", sink.Bodies())
	}
	p.contains(p.read("bundle/rootfs/var/spool/relay/copy.jsonl"), `{"id":7}`)
}

func TestImageIgnoresItsSurroundings(t *testing.T) {
	t.Parallel()
	plain, p := newProject(t, pipeSpec), newProject(t, pipeSpec)
	plain.walk("guides/image#build-an-image", "orders", "pipe")
	p.env = []string{"HOME=" + p.path("home"), "TZ=Asia/Tokyo", "SSL_CERT_FILE=" + p.path("none"), "SSL_CERT_DIR=" + p.path("none")}
	p.write("home/.config/go/telemetry/mode", "off")
	p.run(0, "sh", "-c", `umask 077 && "$0" image "$1" -o relay.tar --sbom sbom.json`, hikyakuc, p.path("hikyaku.yaml"))
	for _, file := range []string{"relay.tar", "sbom.json"} {
		if p.read(file) != plain.read(file) {
			t.Errorf("%s differs", file)
		}
	}
}

func TestImageRefusesMisuse(t *testing.T) {
	p := newProject(t, pipeSpec)
	p.write("root.yaml", pipeSpec+"dead_letter: { type: file, path: /dead.jsonl }\n")
	for args, cause := range map[string]string{
		"":                             "-o FILE or --push REF",
		"-o a --platform darwin/arm64": "an image is for linux",
		"-o a --platform linux/mips":   "linux/arm/v6",
		"-o a --tag Upper":             "not an image's name",
		"-o a --base a:b:c":            "the base",
		"-o a --label team":            "KEY=TEXT",
		"-o a root.yaml":               "root.yaml:10:",
	} {
		_, stderr := p.run(cli.ExitUsage, hikyakuc, strings.Fields("image "+args)...)
		p.contains(stderr, cause)
	}
}

func TestImageRefusesALiteralCredential(t *testing.T) {
	t.Parallel()
	p := newProject(t, pipeSpec+"    transforms: [{ headers: { set: { Authorization: Bearer abc123 } } }]\n")
	_, stderr := p.run(2, hikyakuc, "image", "-o", "relay.tar")
	p.contains(stderr, "hikyaku.yaml:10:38", "anyone who pulls the image", "{{secrets.NAME}}")
	if p.exists("relay.tar") || strings.Contains(stderr, "abc123") {
		t.Errorf("the credential got out:\n%s", stderr)
	}
}
