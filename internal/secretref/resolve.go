package secretref

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// ErrUnreadable marks a secret that may exist but could not be read.
var ErrUnreadable = errors.New("cannot read")

// A Provider fetches the secrets of one scheme. It returns "" or
// [fs.ErrNotExist] for one that is not there.
type Provider func(location string, getenv func(string) string) (string, error)

// An Environment is where secrets and variables are looked up.
type Environment struct {
	// Given, if set, holds all the variables, in place of the process.
	Given map[string]string
	// File holds variables for when the process lacks them.
	File map[string]string
	// Vars fill ${NAME} in references.
	Vars map[string]string
	// Providers serve the schemes other than env and file.
	Providers map[string]Provider
}

// Lookup returns a variable.
func (e *Environment) Lookup(name string) (string, bool) {
	if e.Given != nil {
		text, ok := e.Given[name]
		return text, ok
	}
	if text, ok := os.LookupEnv(name); ok {
		return text, true
	}
	text, ok := e.File[name]
	return text, ok
}

// Getenv is Lookup with "" for a variable that is not set.
func (e *Environment) Getenv(name string) string {
	text, _ := e.Lookup(name)
	return text
}

// Resolve returns the first value that a chain of references finds.
func (e *Environment) Resolve(chain string) (string, error) {
	refs, err := Parse(chain)
	if err != nil {
		return "", err
	}
	var tried []string
	for _, ref := range refs {
		ref, missing := ref.Expand(e.Vars)
		if len(missing) > 0 {
			return "", fmt.Errorf("needs --var %s=VALUE", strings.Join(missing, "=VALUE --var "))
		}
		switch text, err := e.fetch(ref); {
		case err == nil && text != "":
			return text, nil
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return "", fmt.Errorf("%w %v: %w", ErrUnreadable, ref, err)
		}
		tried = append(tried, ref.String())
	}
	return "", fmt.Errorf("missing or empty in %s", strings.Join(tried, " and "))
}

func (e *Environment) fetch(ref Ref) (string, error) {
	if ref.Scheme == "env" {
		return e.Getenv(ref.Location), nil
	}
	if provider := e.Providers[ref.Scheme]; provider != nil {
		return provider(ref.Location, e.Getenv)
	}
	data, err := os.ReadFile(ref.Location)
	// Editors and echo end a file with a line break that is no part of the secret.
	text, cut := strings.CutSuffix(string(data), "\n")
	if cut {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, err
}
