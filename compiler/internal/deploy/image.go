package deploy

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hikyakuc/hikyakuc/compiler/internal/report"
	"github.com/hikyakuc/hikyakuc/internal/version"
)

// A Relay is what the images of all its platforms share.
type Relay struct {
	Name, SpecHash string
	Surface        *report.Surface
	// Labels add to, or replace, those that every image has.
	Labels map[string]string
}

// A Target is a relay's binary for one platform.
type Target struct {
	Platform v1.Platform
	Binary   []byte
	// Notices are the licence texts of what it links.
	Notices []byte
	// Base is nil for an empty one.
	Base *Base
}

// An Artifact is a [v1.Image] or a [v1.ImageIndex].
type Artifact interface {
	partial.Describable
	RawManifest() ([]byte, error)
}

var epoch = v1.Time{Time: time.Unix(0, 0).UTC()}

// Check returns an error if the relay could not run from an image.
func (r Relay) Check() error {
	for _, f := range r.Surface.Files {
		if slices.Contains((&report.Surface{Files: []report.File{f}}).Volumes(), "/") {
			return fmt.Errorf("%s: %s writes %s, and the root of an image cannot be a volume; use a relative path, or one in a folder", f.At, f.Of, f.Path)
		}
	}
	return nil
}

// Pack returns the image of one target, or an index of several.
func (r Relay) Pack(targets []Target) (Artifact, error) {
	var images []mutate.IndexAddendum
	for _, t := range targets {
		img, err := r.image(t)
		if err != nil || len(targets) == 1 {
			return img, err
		}
		images = append(images, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: &t.Platform}})
	}
	return mutate.AppendManifests(empty.Index, images...), nil
}

func (r Relay) image(t Target) (v1.Image, error) {
	labels, err := r.labels(t.Binary)
	if err != nil {
		return nil, err
	}
	file := new(v1.ConfigFile)
	var layers []mutate.Addendum
	if t.Base != nil {
		file, layers = t.Base.config.DeepCopy(), slices.Clone(t.Base.layers)
		labels["org.opencontainers.image.base.name"] = t.Base.name
		labels["org.opencontainers.image.base.digest"] = t.Base.digest.String()
	}
	own := tree{report.Binary: {mode: 0o755, data: t.Binary}}
	if t.Notices != nil {
		own["/NOTICES"] = entry{mode: 0o644, data: t.Notices}
	}
	// The binary is apart, so that a registry keeps the rest once for all relays.
	for _, files := range []tree{system(r.Surface.Volumes(), t.Base == nil), own} {
		layer, err := files.layer()
		if err != nil {
			return nil, err
		}
		diffID, err := layer.DiffID()
		if err != nil {
			return nil, err
		}
		layers = append(layers, mutate.Addendum{Layer: layer})
		file.RootFS.DiffIDs = append(file.RootFS.DiffIDs, diffID)
		if t.Base == nil || len(t.Base.config.History) > 0 { // a history tells of every layer or of none
			file.History = append(file.History, v1.History{Created: epoch, CreatedBy: "hikyakuc image"})
		}
	}
	img, err := mutate.Append(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), layers...)
	if err != nil {
		return nil, err
	}
	img, err = mutate.ConfigFile(img, &v1.ConfigFile{
		OS: t.Platform.OS, Architecture: t.Platform.Architecture, Variant: t.Platform.Variant,
		Created: epoch, History: file.History, RootFS: v1.RootFS{Type: "layers", DiffIDs: file.RootFS.DiffIDs},
		Config: r.config(file.Config.Env, labels),
	})
	if err != nil {
		return nil, err
	}
	return mutate.Annotations(img, labels).(v1.Image), nil
}

func (r Relay) labels(binary []byte) (map[string]string, error) {
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return nil, err
	}
	var modules []string
	for _, m := range modulesOf(info) {
		modules = append(modules, m.Path+"@"+m.Version)
	}
	labels := map[string]string{
		"org.opencontainers.image.title":   r.Name,
		"org.opencontainers.image.version": r.SpecHash[:12],
		"hikyakuc.version":                 version.Version,
		"hikyakuc.spec":                    "sha256:" + r.SpecHash,
		"hikyakuc.binary":                  fmt.Sprintf("sha256:%x", sha256.Sum256(binary)),
		"hikyakuc.modules":                 strings.Join(modules, " "),
	}
	maps.Copy(labels, r.Labels)
	return labels, nil
}

func (r Relay) config(env []string, labels map[string]string) v1.Config {
	c := v1.Config{
		Entrypoint: []string{report.Binary}, WorkingDir: report.WorkDir, User: fmt.Sprintf("%d:%[1]d", report.User),
		Env: env, Labels: labels, ExposedPorts: map[string]struct{}{}, Volumes: map[string]struct{}{},
	}
	for _, p := range r.Surface.Ports {
		if p.Number != 0 && !p.Loopback {
			c.ExposedPorts[fmt.Sprintf("%d/%s", p.Number, p.Protocol)] = struct{}{}
		}
		if p.Admin {
			c.Healthcheck = &v1.HealthConfig{Test: []string{"CMD", report.Binary, "healthcheck"}, Interval: 10 * time.Second, Timeout: 5 * time.Second}
		}
	}
	for _, folder := range r.Surface.Volumes() {
		c.Volumes[folder] = struct{}{}
	}
	return c
}
