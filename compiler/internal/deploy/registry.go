package deploy

import (
	"context"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/hikyakuc/hikyakuc/internal/version"
)

// A Base is an image to build on. Its layers are fetched only if they are needed.
type Base struct {
	name   string
	digest v1.Hash
	config *v1.ConfigFile
	layers []mutate.Addendum
}

func options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithUserAgent("hikyakuc/" + version.Version),
	}
}

// Pull returns a base's image for a platform.
func Pull(ctx context.Context, ref name.Reference, platform v1.Platform) (*Base, error) {
	img, err := remote.Image(ref, append(options(ctx), remote.WithPlatform(platform))...)
	if err != nil {
		return nil, err
	}
	b := &Base{name: ref.Name()}
	if b.config, err = img.ConfigFile(); err != nil {
		return nil, err
	}
	// A base that is no index comes back whatever was asked for.
	if has := b.config.Platform(); has != nil && !runsOn(*has, platform) {
		return nil, fmt.Errorf("it is for %s, not %s", has, platform)
	}
	if b.digest, err = img.Digest(); err != nil {
		return nil, err
	}
	layers, err := img.Layers()
	if err != nil {
		return nil, err
	}
	for _, layer := range layers {
		kind, err := layer.MediaType()
		if err != nil {
			return nil, err
		}
		if kind == types.DockerLayer { // the same bytes, by the name that an OCI manifest must use
			kind = types.OCILayer
		}
		b.layers = append(b.layers, mutate.Addendum{Layer: layer, MediaType: kind})
	}
	return b, nil
}

// runsOn allows for a processor that is newer than the code needs, as arm/v7 is for arm/v6.
func runsOn(code, machine v1.Platform) bool {
	return code.OS == machine.OS && code.Architecture == machine.Architecture && (machine.Variant == "" || code.Variant <= machine.Variant)
}

// Push sends an artifact to a registry, with the credentials that Docker would use.
func Push(ctx context.Context, tag name.Tag, a Artifact) error {
	return remote.Push(tag, a, options(ctx)...)
}
