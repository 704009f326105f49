package secretref

import (
	"errors"
	"strings"
)

// A VaultField is a place in one of Vault's KV version 2 engines.
type VaultField struct {
	Mount, Path string
	// Key is empty for the whole secret.
	Key string
}

// ParseVault reads the location of a vault reference: MOUNT/PATH#KEY. The
// "data/" that Vault's own API has before PATH may be written too.
func ParseVault(location string) (f VaultField, _ error) {
	if strings.Contains(location, "?") {
		return f, errors.New("a vault reference takes no options, and leases are not renewed")
	}
	location, f.Key, _ = strings.Cut(location, "#")
	f.Mount, f.Path, _ = strings.Cut(location, "/")
	if f.Path = strings.TrimPrefix(f.Path, "data/"); f.Mount == "" || f.Path == "" {
		return f, errors.New("a vault reference is written vault://MOUNT/PATH#KEY")
	}
	return f, nil
}
