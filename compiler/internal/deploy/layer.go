package deploy

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/hikyakuc/hikyakuc/compiler/internal/report"
)

// A tree is the content of a layer, by absolute path.
type tree map[string]entry

// An entry with no data is a folder.
type entry struct {
	mode  int64
	owner int
	data  []byte
}

// system returns what a relay needs beside its binary.
func system(volumes []string, bare bool) tree {
	t := tree{}
	for _, folder := range append(volumes, report.WorkDir) {
		t[folder] = entry{mode: 0o755, owner: report.User}
	}
	if !bare {
		// Go tries this file last, so a base's own roots win. Its users and parent folders stay too.
		t["/etc/ssl/cert.pem"] = entry{mode: 0o644, data: roots()}
		return t
	}
	t["/etc/ssl/certs/ca-certificates.crt"] = entry{mode: 0o644, data: roots()}
	t["/etc/passwd"] = entry{mode: 0o644, data: fmt.Appendf(nil, "nonroot:x:%d:%[1]d::%s:/sbin/nologin\n", report.User, report.WorkDir)}
	t["/etc/group"] = entry{mode: 0o644, data: fmt.Appendf(nil, "nonroot:x:%d:\n", report.User)}
	for _, name := range slices.Collect(maps.Keys(t)) {
		for parent := path.Dir(name); parent != "/" && t[parent].mode == 0; parent = path.Dir(parent) {
			t[parent] = entry{mode: 0o755}
		}
	}
	return t
}

// roots returns Mozilla's authorities as PEM, without those trusted only up to a date, which PEM cannot say.
func roots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func (t tree) layer() (v1.Layer, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	w := tar.NewWriter(zip)
	for _, name := range slices.Sorted(maps.Keys(t)) {
		e := t[name]
		h := &tar.Header{Name: name[1:], Mode: e.mode, Uid: e.owner, Gid: e.owner, Size: int64(len(e.data))}
		if e.data == nil {
			h.Name, h.Typeflag = h.Name+"/", tar.TypeDir
		}
		if err := add(w, h, bytes.NewReader(e.data)); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(w.Close(), zip.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}

func add(w *tar.Writer, h *tar.Header, content io.Reader) error {
	if err := w.WriteHeader(h); err != nil {
		return err
	}
	_, err := io.Copy(w, content)
	return err
}
