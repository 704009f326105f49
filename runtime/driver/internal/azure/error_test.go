package azure

import (
	"errors"
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

func TestErrorSaysItsNameOnce(t *testing.T) {
	err := Service("servicebus").Error(errors.New("(connlost): EOF"))
	if got := driver.Explain(err); got != "servicebus: connlost: EOF" {
		t.Error(got)
	}
}
