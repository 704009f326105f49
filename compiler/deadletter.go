package compiler

import (
	"errors"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// DeadLetterFile returns the path of the file that the relay keeps dead letters in, in e.
func (r *Relay) DeadLetterFile(e Environment) (string, error) {
	if queue := r.plan.Spec.DeadLetter; queue != nil {
		if file, ok := queue.Driver.(*settings.FileOutput); ok && file.Format != "body" {
			return r.resolve(file.Path.Text, e)
		}
	}
	if r.plan.Spec.DeadLetter == nil && r.plan.Spec.Journal != nil {
		return "", errors.New("this relay keeps its dead letters in its journal, so use `hikyakuc events list --open` and `events resend`")
	}
	return "", errors.New("the spec's dead_letter is not a file of envelopes")
}
