package deploy

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/uuid"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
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
		for _, m := range modulesOf(info) {
			note(m.Path, m.Version)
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

// modulesOf returns what a binary was built from. A module that is replaced by another
// is named as that one, and one that is replaced by a folder has "+replaced" after its version.
func modulesOf(info *buildinfo.BuildInfo) []module.Version {
	all := []module.Version{{Path: "stdlib", Version: strings.TrimPrefix(info.GoVersion, "go")}}
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		linked := module.Version{Path: m.Path, Version: m.Version}
		switch {
		case strings.HasPrefix(m.Path, "relay.invalid/"): // the generated package
			continue
		case m.Replace != nil && semver.IsValid(m.Replace.Version):
			linked = module.Version{Path: m.Replace.Path, Version: m.Replace.Version}
		case m.Path == plan.OurModule && (m.Version == "v0.0.0" || !semver.IsValid(m.Version)):
			linked.Version = "v" + version.Version
		case m.Replace != nil:
			linked.Version += "+replaced"
		case !semver.IsValid(m.Version): // the user's own module
			linked.Version = "devel"
		}
		all = append(all, linked)
	}
	return all
}
