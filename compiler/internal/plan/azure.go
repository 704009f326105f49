package plan

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// azureOptions returns what a driver of Azure takes after its keys: a way to
// sign in, which is nil beside a connection string.
func (p *planner) azureOptions(keys settings.Driver) []Node {
	account := catalog.AzureOf(keys)
	if account == nil {
		return nil
	}
	if _, ok := keys.(*settings.EventHubsInput); ok {
		p.needsStore(keys)
	}
	if !p.Spec.Has(&account.Namespace) {
		return []Node{orNil(nil)}
	}
	return []Node{p.link("driver/entra", "Credential", keys, "github.com/Azure/azure-sdk-for-go/sdk/azidentity")}
}
