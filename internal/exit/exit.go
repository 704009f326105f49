// Package exit has the exit statuses that hikyakuc and its workbench share.
package exit

import (
	"errors"
	"fmt"
	"os"
)

// The statuses besides success.
const (
	No             = 1 // the command ran, and its answer is no
	Usage          = 2 // bad flags, spec or secret
	Infrastructure = 3
)

// An Error ends the program with a status other than [Usage], or with no message.
type Error struct {
	Status int
	Err    error // nil if all has been said
}

func (e *Error) Error() string { return fmt.Sprint(e.Err) }

// With returns err with a status, or nil if err is.
func With(status int, err error) error {
	if err == nil {
		return nil
	}
	return &Error{status, err}
}

// Now reports err, if any, and exits.
func Now(err error) {
	if err == nil {
		os.Exit(0)
	}
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = &Error{Usage, err}
	}
	if e.Err != nil {
		fmt.Fprintln(os.Stderr, "hikyakuc:", e.Err)
	}
	os.Exit(e.Status)
}
