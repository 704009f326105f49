package toolchain

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// A Platform is what a binary runs on, as container images name it.
type Platform struct{ OS, Arch, Variant string }

// Host is the platform of the compiler itself.
var Host = Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}

var platforms = []string{
	"linux/amd64", "linux/arm64", "linux/arm/v7", "linux/arm/v6",
	"darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64",
}

// ParsePlatform parses os/arch or os/arch/variant. The empty string is [Host].
func ParsePlatform(text string) (Platform, error) {
	switch text {
	case "":
		return Host, nil
	case "linux/arm":
		text += "/v7"
	case "linux/arm64/v8":
		text = "linux/arm64"
	}
	if !slices.Contains(platforms, text) {
		return Platform{}, fmt.Errorf("unknown platform %q; choose from %s", text, strings.Join(platforms, ", "))
	}
	parts := append(strings.Split(text, "/"), "")
	return Platform{parts[0], parts[1], parts[2]}, nil
}

func (p Platform) String() string { return strings.TrimSuffix(p.OS+"/"+p.Arch+"/"+p.Variant, "/") }

// environment pins the instruction set too, which the user's own settings could raise.
func (p Platform) environment() []string {
	return []string{
		"GOOS=" + p.OS, "GOARCH=" + p.Arch, "GOAMD64=v1", "GOARM64=v8.0",
		"GOARM=" + strings.TrimPrefix(p.Variant, "v"),
	}
}

// Suffix returns what the name of a program ends in.
func (p Platform) Suffix() string {
	if p.OS == "windows" {
		return ".exe"
	}
	return ""
}
