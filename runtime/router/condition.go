package router

import "errors"

// ErrCondition marks a when that could not be evaluated. The message is then
// dead-lettered, since the next rule or router would be a guess.
var ErrCondition = errors.New("when could not be evaluated")
