package deploy

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// WriteArchive writes a tar of an OCI layout, with the manifest.json that Docker's
// classic store reads. That file cannot hold an index, so it names the first image.
func WriteArchive(w io.Writer, tag name.Tag, a Artifact) error {
	out := &archive{tar: tar.NewWriter(w), has: map[v1.Hash]bool{}}
	if err := out.artifact(a); err != nil {
		return err
	}
	top, err := partial.Descriptor(a)
	if err != nil {
		return err
	}
	// Docker's stores know its hub by the shorter name.
	full := strings.Replace(tag.Name(), name.DefaultRegistry+"/", "docker.io/", 1)
	top.ArtifactType = ""
	top.Annotations = map[string]string{"org.opencontainers.image.ref.name": tag.TagStr(), "io.containerd.image.name": full}
	out.docker[0].RepoTags = []string{full}
	return errors.Join(
		out.json("oci-layout", map[string]string{"imageLayoutVersion": "1.0.0"}),
		out.json("index.json", v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{*top}}),
		out.json("manifest.json", out.docker[:1]),
		out.tar.Close(),
	)
}

type archive struct {
	tar    *tar.Writer
	has    map[v1.Hash]bool
	docker tarball.Manifest
}

// artifact writes the blobs of a, and its manifest.
func (out *archive) artifact(a partial.Describable) (err error) {
	switch a := a.(type) {
	case v1.Image:
		err = out.image(a)
	case v1.ImageIndex:
		err = out.index(a)
	}
	if err != nil {
		return err
	}
	_, err = out.document(a.(Artifact).RawManifest)
	return err
}

func (out *archive) index(index v1.ImageIndex) error {
	images, err := partial.Manifests(index)
	for _, img := range images {
		if err := out.artifact(img); err != nil {
			return err
		}
	}
	return err
}

func (out *archive) image(img v1.Image) error {
	config, err := out.document(img.RawConfigFile)
	if err != nil {
		return err
	}
	manifest, err := img.Manifest()
	if err != nil {
		return err
	}
	entry := tarball.Descriptor{Config: config}
	for _, d := range manifest.Layers {
		if err := out.layer(img, d); err != nil {
			return err
		}
		entry.Layers = append(entry.Layers, blobPath(d.Digest))
	}
	out.docker = append(out.docker, entry)
	return nil
}

func (out *archive) layer(img v1.Image, d v1.Descriptor) error {
	if out.has[d.Digest] {
		return nil
	}
	out.has[d.Digest] = true
	layer, err := img.LayerByDigest(d.Digest)
	if err != nil {
		return err
	}
	content, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	return add(out.tar, &tar.Header{Name: blobPath(d.Digest), Mode: 0o644, Size: d.Size}, content)
}

// document writes a manifest or a config as a blob, and returns its path.
func (out *archive) document(read func() ([]byte, error)) (string, error) {
	data, err := read()
	if err != nil {
		return "", err
	}
	digest, _, err := v1.SHA256(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	return blobPath(digest), out.file(blobPath(digest), data)
}

func (out *archive) json(path string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return out.file(path, data)
}

func (out *archive) file(path string, data []byte) error {
	return add(out.tar, &tar.Header{Name: path, Mode: 0o644, Size: int64(len(data))}, bytes.NewReader(data))
}

func blobPath(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }
