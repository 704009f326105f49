// Package cli has what hikyakuc and its workbench share as commands: exit statuses, and text that is safe for a terminal.
package cli

import (
	"errors"
	"fmt"
	"os"
)

// The statuses besides success.
const (
	ExitNo             = 1 // the command ran, and its answer is no
	ExitUsage          = 2 // bad flags, spec or secret
	ExitInfrastructure = 3
)

// An Error ends the program with a status other than [ExitUsage], or with no message.
type Error struct {
	Status int
	Err    error // nil if all has been said
}

func (e *Error) Error() string { return fmt.Sprint(e.Err) }

// WithStatus returns err with a status, or nil if err is.
func WithStatus(status int, err error) error {
	if err == nil {
		return nil
	}
	return &Error{status, err}
}

// Exit reports err, if any, and exits.
func Exit(err error) {
	if err == nil {
		os.Exit(0)
	}
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = &Error{ExitUsage, err}
	}
	if e.Err != nil {
		fmt.Fprintln(os.Stderr, "hikyakuc:", e.Err)
	}
	os.Exit(e.Status)
}
