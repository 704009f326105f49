//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

var login = remote.WithAuth(&authn.Basic{Username: "ci", Password: "open"})

// registry starts one that wants a password, which p's commands get from a credential helper.
func (p *project) registry() (host string) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ci" || password != "open" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	p.Cleanup(server.Close)
	host = server.Listener.Addr().String()
	p.write("docker/config.json", fmt.Sprintf(`{"credHelpers": {%q: "test"}}`, host))
	p.write("bin/docker-credential-test", `#!/bin/sh`+"\n"+`cat >/dev/null; echo '{"Username": "ci", "Secret": "open"}'`)
	p.env = []string{"HOME=" + p.path("home"), "DOCKER_CONFIG=" + p.path("docker"), "PATH=" + p.path("bin") + ":" + os.Getenv("PATH")}
	p.write("home/.config/go/telemetry/mode", "off")
	return host
}

func (p *project) reference(text string) name.Reference {
	ref, err := name.ParseReference(strings.TrimSpace(text))
	p.must(err)
	return ref
}

// files returns the root of an image.
func (p *project) files(img v1.Image) map[string][]byte {
	root, files := mutate.Extract(img), map[string][]byte{}
	defer root.Close()
	for r := tar.NewReader(root); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		p.must(err)
		files[h.Name], err = io.ReadAll(r)
		p.must(err)
	}
}

func TestImageOfSeveralPlatformsIsPushedAndPulledBack(t *testing.T) {
	compilesEverything(t)
	t.Parallel()
	p := newProject(t, pipeSpec)
	tag := p.registry() + "/team/pipe:1.0"
	printed := p.walk("guides/image#push-it-to-a-registry", "example.com/team/orders:1.0", tag,
		"linux/arm64", "linux/arm/v6 --platform linux/amd64 -o relay.tar") // a platform with a variant, and one named twice
	index, err := remote.Index(p.reference(printed), login)
	p.must(err)
	p.must(validate.Index(index))
	if manifest, err := index.IndexManifest(); err != nil || len(manifest.Manifests) != 2 {
		t.Errorf("index: %+v, %v", manifest, err)
	}
	for machine, platform := range map[elf.Machine]v1.Platform{
		elf.EM_X86_64: {OS: "linux", Architecture: "amd64"}, elf.EM_ARM: {OS: "linux", Architecture: "arm", Variant: "v6"},
	} {
		img, err := remote.Image(p.reference(tag), login, remote.WithPlatform(platform))
		p.must(err)
		binary := p.files(img)["relay"]
		file, err := elf.NewFile(bytes.NewReader(binary))
		p.must(err)
		if file.Machine != machine {
			t.Errorf("%s has a binary for %s", platform, file.Machine)
		}
		if platform.Architecture == runtime.GOARCH {
			p.write("pulled", string(binary))
			p.delivers("{}", "{}", "./pulled")
		}
	}
	skopeo := testkit.Need(t, "skopeo", "skopeo")
	arch, _ := p.run(0, skopeo, "--override-arch", "arm", "--override-variant", "v6", "inspect", "--format", "{{.Architecture}}", "oci-archive:relay.tar")
	p.contains(arch, "arm")
	p.run(0, skopeo, "inspect", "docker-archive:relay.tar")
}

func TestImageOnABase(t *testing.T) {
	t.Parallel()
	p := newProject(t, pipeSpec)
	host := p.registry()
	base, err := random.Image(100, 2) // with Docker's media types
	p.must(err)
	theirs, err := base.ConfigFile()
	p.must(err)
	theirs.OS, theirs.Architecture, theirs.Config = "linux", runtime.GOARCH, v1.Config{Env: []string{"A=b"}, Cmd: []string{"sh"}, User: "root"}
	base, err = mutate.ConfigFile(base, theirs)
	p.must(err)
	p.must(remote.Write(p.reference(host+"/base"), base, login))

	printed, _ := p.run(0, hikyakuc, "image", "--base", host+"/base", "--push", host+"/pipe", "-o", "relay.tar")
	img, err := remote.Image(p.reference(printed), login)
	p.must(err)
	p.must(validate.Image(img))
	ours, err := img.ConfigFile()
	p.must(err)
	if c := ours.Config; !slices.Equal(c.Env, []string{"A=b"}) || c.Cmd != nil || c.User != "65532:65532" || len(ours.History) != 4 {
		t.Errorf("config: %+v", ours)
	}
	manifest, err := img.Manifest()
	p.must(err)
	if slices.ContainsFunc(manifest.Layers, func(d v1.Descriptor) bool { return d.MediaType != types.OCILayer }) {
		t.Errorf("layers: %+v", manifest.Layers)
	}
	files := p.files(img)
	for path, data := range p.files(base) {
		if !bytes.Equal(files[path], data) {
			t.Errorf("the base's %s is gone", path)
		}
	}
	if files["relay"] == nil || files["etc/ssl/cert.pem"] == nil || files["etc/passwd"] != nil {
		t.Error("want the relay and roots, and the base's users left alone")
	}

	_, stderr := p.run(cli.ExitInfrastructure, hikyakuc, "image", "--base", host+"/base", "--platform", "linux/arm/v6", "-o", "other.tar")
	p.contains(stderr, "not linux/arm/v6")
	_, stderr = p.run(cli.ExitInfrastructure, hikyakuc, "image", "--base", host+"/absent", "-o", "other.tar")
	p.contains(stderr, "the base "+host+"/absent")
	p.write("docker/config.json", "{}")
	_, stderr = p.run(cli.ExitInfrastructure, hikyakuc, "image", "--push", host+"/pipe")
	p.contains(stderr, "pushing", "401")
	p.run(0, testkit.Need(t, "skopeo", "skopeo"), "--insecure-policy", "copy", "oci-archive:relay.tar", "dir:copied")
}
