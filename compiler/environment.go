package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/internal/secretref"
	"github.com/hikyakuc/hikyakuc/runtime/secrets/vault"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Environment adds to the process's own, as a relay's flags do.
type Environment struct {
	// File is the path of NAME=value lines.
	File string
	// Vars fill ${NAME} in secret references.
	Vars map[string]string
}

// AdminAddress returns where the relay's admin API listens in e.
func (r *Relay) AdminAddress(e Environment) (string, error) {
	admin := r.plan.Spec.Server.Admin
	if admin.Disabled {
		return "", errors.New("the spec disables the admin API")
	}
	return r.resolve(admin.Listen, e)
}

// AdminToken returns the token of the relay's admin API in e, which may be empty.
func (r *Relay) AdminToken(e Environment) (string, error) {
	return r.resolve(r.plan.Spec.Server.Admin.Token, e)
}

// resolve replaces the references in text, as the relay does when it starts.
func (r *Relay) resolve(text string, e Environment) (_ string, err error) {
	env := secretref.Environment{Vars: e.Vars, Providers: map[string]secretref.Provider{"vault": vault.Fetch}}
	if e.File != "" {
		if env.File, err = secretref.ReadEnvFile(e.File); err != nil {
			return "", err
		}
	}
	secrets := r.plan.Spec.Secrets
	for _, use := range slices.Backward(translate.Uses(text)) {
		found, set := env.Lookup(use.Name)
		found = cmp.Or(found, use.Default)
		if !set && !use.Secret && !use.HasDefault {
			return "", fmt.Errorf("not set in the environment: %s", use.Name)
		}
		if use.Secret {
			i := slices.IndexFunc(secrets, func(s settings.Entry[string]) bool { return s.Name == use.Name })
			if i < 0 {
				return "", fmt.Errorf("the relay does not use the secret %s", use.Name)
			}
			if found, err = env.Resolve(secrets[i].Value); err != nil {
				return "", fmt.Errorf("secret %s: %w", use.Name, err)
			}
		}
		text = text[:use.At.From] + found + text[use.At.To:]
	}
	return text, nil
}
