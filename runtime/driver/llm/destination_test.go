package llm

import (
	"errors"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
)

type namedModel struct{ chat.Model }

func (namedModel) Name() string { return "test/model" }

func TestOnlyABadKeyOrModelRefusesTheRelay(t *testing.T) {
	d := &destination{model: namedModel{}}
	for reason, want := range map[model.Reason]bool{
		model.Auth: true, model.NotFound: true, model.InvalidArgument: false, model.Other: false, model.Unavailable: false,
	} {
		if got := d.classify(&model.Error{Reason: reason, Err: errors.New("no")}).Refusal; got != want {
			t.Errorf("%s: Refusal is %v", reason, got)
		}
	}
}
