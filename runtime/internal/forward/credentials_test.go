package forward

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestRefererLosesItsCredentials(t *testing.T) {
	got := new(CredentialFilter).Header(message.Header{{Name: "Referer", Value: "https://example.com/reset?token=1&lang=en"}})
	if len(got) != 1 || got[0].Value != "https://example.com/reset?lang=en" {
		t.Errorf("got %v", got)
	}
}
