package catalog

import (
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The drivers of the LLM proxy.
var (
	proxySources = Table{
		{Type: "openai", Mode: "listen", Settings: keys[settings.OpenAIListen](), Package: "llm", Constructor: "Listen", Library: "net/http", Acks: always},
	}
	proxyDestinations = Table{
		{Type: "model", Settings: keys[settings.Model](), Package: "llm", Constructor: "New", Library: "net/http", Timeout: settings.ModelTimeout},
	}
)
