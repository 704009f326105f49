package message

import "errors"

// At returns render, whose errors name a place in the spec, written as FILE:LINE.
func At(place string, render Render) Render {
	return func(dst []byte, m *Message) ([]byte, error) {
		out, err := render(dst, m)
		if err != nil {
			return out, Locate(place, err)
		}
		return out, nil
	}
}

// Locate returns err with a place in the spec, unless it has one.
func Locate(place string, err error) error {
	if _, known := errors.AsType[*locatedError](err); known {
		return err
	}
	return &locatedError{err, place}
}

type locatedError struct {
	err   error
	place string
}

func (e *locatedError) Error() string { return e.err.Error() + " (" + e.place + ")" }
func (e *locatedError) Unwrap() error { return e.err }
