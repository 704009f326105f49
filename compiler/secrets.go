package compiler

import "errors"

// UnusedSecrets returns the secrets that the spec declares and the relay does not ask for.
func (r *Relay) UnusedSecrets() []string { return r.plan.UnusedSecrets }

// CheckSecrets reads every secret that the relay uses, and names each that e cannot supply.
func (r *Relay) CheckSecrets(e Environment) error {
	if _, err := r.resolve("", e); err != nil { // a bad env file is told of once
		return err
	}
	var errs []error
	for _, secret := range r.plan.Spec.Secrets {
		_, err := r.resolve("{{secrets."+secret.Name+"}}", e)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
