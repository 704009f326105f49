package compiler

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hikyakuc/hikyakuc/compiler/internal/deploy"
	"github.com/hikyakuc/hikyakuc/compiler/internal/emit"
	"github.com/hikyakuc/hikyakuc/compiler/internal/report"
	"github.com/hikyakuc/hikyakuc/compiler/internal/toolchain"
)

// ImageOptions say how to build an image.
type ImageOptions struct {
	// Tag is where the image is pushed, and its name in an archive. It defaults to NAME:latest.
	Tag string
	// Base is an image in a registry. The default is an empty one.
	Base string
	// Platforms default to Linux on the compiler's own processor. Several make an index.
	Platforms []string
	// Labels add to, or replace, those that every image has.
	Labels map[string]string
}

// An Image is a relay in an OCI image, or in an index of them.
type Image struct {
	relay    *Relay
	packer   deploy.Relay
	tag      name.Tag
	base     name.Reference
	targets  []deploy.Target
	artifact deploy.Artifact
	digest   v1.Hash
}

// Image checks the options, and returns an image whose first use must be [Image.Build].
func (r *Relay) Image(o ImageOptions) (*Image, error) {
	i := &Image{relay: r, packer: deploy.Relay{Name: r.Name(), SpecHash: r.plan.Hash, Surface: report.SurfaceOf(r.plan), Labels: o.Labels}}
	if written := r.plan.Spec.LiteralCredentials(); written != nil {
		return nil, fmt.Errorf("%v: %s holds a credential, which anyone who pulls the image could read; "+
			`declare it under secrets, and write "{{secrets.NAME}}"`, written[0].KeyAt, written[0].Label())
	}
	var err error
	if i.tag, err = name.NewTag(cmp.Or(o.Tag, deploy.DefaultImage(r.Name()))); err != nil {
		return nil, fmt.Errorf("%q is not an image's name, such as example.com/team/relay:1.0: %w", o.Tag, err)
	}
	if o.Base != "" && o.Base != "scratch" {
		if i.base, err = name.ParseReference(o.Base); err != nil {
			return nil, fmt.Errorf("the base: %w", err)
		}
	}
	if len(o.Platforms) == 0 {
		o.Platforms = []string{"linux/" + toolchain.Host.Arch}
	}
	for _, text := range o.Platforms {
		p, err := toolchain.ParsePlatform(text)
		if err != nil {
			return nil, err
		}
		if p.OS != "linux" {
			return nil, fmt.Errorf("an image is for linux; for %s, use hikyakuc build", p)
		}
		platform := v1.Platform{OS: p.OS, Architecture: p.Arch, Variant: p.Variant}
		if !slices.ContainsFunc(i.targets, func(t deploy.Target) bool { return t.Platform.Equals(platform) }) {
			i.targets = append(i.targets, deploy.Target{Platform: platform})
		}
	}
	return i, i.packer.Check()
}

// Build compiles and packs the relay. A base's layers are read later, under the same ctx.
// If set, progress is told of each package compiled and module downloaded.
func (i *Image) Build(ctx context.Context, progress func(step string)) error {
	scratch, err := os.MkdirTemp("", "hikyakuc-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for n := range i.targets {
		t, path := &i.targets[n], filepath.Join(scratch, fmt.Sprint("relay-", n))
		if i.base != nil {
			if t.Base, err = deploy.Pull(ctx, i.base, t.Platform); err != nil {
				return fmt.Errorf("the base %s: %w", i.base, err)
			}
		}
		if _, err := i.relay.Build(ctx, path, BuildOptions{Platform: t.Platform.String(), Progress: progress}); err != nil {
			return err
		}
		if t.Binary, err = os.ReadFile(path); err != nil {
			return err
		}
		if t.Notices, err = i.relay.notices(ctx, t.Platform.String()); err != nil {
			return fmt.Errorf("the licences of what is linked: %w", err)
		}
	}
	if i.artifact, err = i.packer.Pack(i.targets); err != nil {
		return err
	}
	i.digest, err = i.artifact.Digest()
	return err
}

func (r *Relay) notices(ctx context.Context, platform string) ([]byte, error) {
	build, err := r.build(emit.Relay, nil)
	if err == nil {
		build.Platform, err = toolchain.ParsePlatform(platform)
	}
	if err != nil {
		return nil, err
	}
	return build.Notices(ctx)
}

// Reference returns NAME:TAG@DIGEST.
func (i *Image) Reference() string { return i.tag.String() + "@" + i.digest.String() }

// Archive writes a tar that is both an OCI layout and what docker load reads.
func (i *Image) Archive(w io.Writer) error { return deploy.WriteArchive(w, i.tag, i.artifact) }

// Push sends the image to the registry that its tag names.
func (i *Image) Push(ctx context.Context) error {
	if err := deploy.Push(ctx, i.tag, i.artifact); err != nil {
		return fmt.Errorf("pushing %s: %w", i.tag, err)
	}
	return nil
}

// SBOM writes the linked modules as CycloneDX JSON.
func (i *Image) SBOM(w io.Writer) error {
	text, err := i.packer.SBOM(i.digest, i.targets)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
