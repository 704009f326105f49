package catalog

import (
	"reflect"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	serviceBusSDK = "github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	eventHubsSDK  = "github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"
)

// The drivers of Azure.
var (
	azureSources = Table{
		{Type: "servicebus", Mode: "subscribe", Settings: keys[settings.ServiceBusInput](), Package: "servicebus", Constructor: "Source", Library: serviceBusSDK, Host: azureHost, Ordered: true, Acks: always, Keyed: always},
		{Type: "eventhubs", Mode: "subscribe", Settings: keys[settings.EventHubsInput](), Package: "eventhubs", Constructor: "Source", Library: eventHubsSDK, Host: azureHost, Ordered: true, Acks: always, Keyed: always},
	}
	azureDestinations = Table{
		{Type: "servicebus", Settings: keys[settings.ServiceBusOutput](), Package: "servicebus", Constructor: "Destination", Library: serviceBusSDK, Host: azureHost},
		{Type: "eventhubs", Settings: keys[settings.EventHubsOutput](), Package: "eventhubs", Constructor: "Destination", Library: eventHubsSDK, Host: azureHost},
	}
)

// AzureOf returns the block azure of a driver's keys, or nil if they have none.
func AzureOf(keys settings.Driver) *settings.Azure {
	if f := reflect.ValueOf(keys).Elem().FieldByName("Azure"); f.IsValid() {
		return f.Addr().Interface().(*settings.Azure)
	}
	return nil
}

// azureHost has * for the namespace in a connection string, which is a secret.
func azureHost(keys settings.Driver) string {
	if AzureOf(keys).Namespace != "" {
		return ""
	}
	return "*.servicebus.windows.net"
}
