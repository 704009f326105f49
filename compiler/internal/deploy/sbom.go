package deploy

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/uuid"

	"github.com/hikyakuc/hikyakuc/internal/version"
)

type component struct {
	Type    string `json:"type"`
	Ref     string `json:"bom-ref,omitempty"`
	Name    string `json:"name"`
	Version string `json:"version"`
	PURL    string `json:"purl,omitempty"`
}

type dependency struct {
	Ref       string   `json:"ref"`
	DependsOn []string `json:"dependsOn"`
}

// SBOM returns a CycloneDX document of the modules in any of the targets'
// binaries, as the linker recorded them. It does not describe a base.
func (r Relay) SBOM(digest v1.Hash, targets []Target) ([]byte, error) {
	modules := map[string]component{}
	note := func(path, version string) {
		purl := "pkg:golang/" + path + "@" + strings.ReplaceAll(version, "+", "%2B")
		modules[purl] = component{"library", purl, path, version, purl}
	}
	for _, t := range targets {
		info, err := buildinfo.Read(bytes.NewReader(t.Binary))
		if err != nil {
			return nil, err
		}
		note("stdlib", strings.TrimPrefix(info.GoVersion, "go"))
		note(info.Main.Path, "v"+version.Version)
		for _, dep := range info.Deps {
			note(dep.Path, dep.Version)
		}
	}
	purls := slices.Sorted(maps.Keys(modules))
	var components []component
	for _, purl := range purls {
		components = append(components, modules[purl])
	}
	document := map[string]any{
		"bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1,
		"metadata": map[string]any{
			"component": component{Type: "container", Ref: digest.String(), Name: r.Name, Version: digest.String()},
			"tools":     map[string]any{"components": []component{{Type: "application", Name: "hikyakuc", Version: version.Version}}},
		},
		"components":   components,
		"dependencies": []dependency{{digest.String(), purls}},
	}
	content, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	// The serial number comes from the content, so that a build stays reproducible.
	document["serialNumber"] = uuid.NewSHA1(uuid.NameSpaceOID, content).URN()
	text, err := json.MarshalIndent(document, "", "  ")
	return append(text, '\n'), err
}
