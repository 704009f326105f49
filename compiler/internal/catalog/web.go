package catalog

import "github.com/hikyakuc/hikyakuc/runtime/settings"

const websocket = "net/http github.com/coder/websocket"

// The drivers of WebSockets and event streams.
var (
	webSources = Table{
		{Type: "ws", Mode: "listen", Settings: keys[settings.WebListen](), Package: "ws", Constructor: "Listen", Library: websocket},
		{Type: "ws", Mode: "subscribe", Settings: keys[settings.WSSubscribe](), Package: "ws", Constructor: "Subscribe", Library: websocket},
		{Type: "wss", Mode: "listen", Settings: keys[settings.WebListen](), Package: "ws", Constructor: "Listen", Library: websocket},
		{Type: "wss", Mode: "subscribe", Settings: keys[settings.WSSubscribe](), Package: "ws", Constructor: "Subscribe", Library: websocket},
		{Type: "sse", Mode: "listen", Settings: keys[settings.WebListen](), Package: "sse", Constructor: "Listen", Library: "net/http"},
		{Type: "sse", Mode: "subscribe", Settings: keys[settings.SSESubscribe](), Package: "sse", Constructor: "Subscribe", Library: "net/http"},
	}
	webDestinations = Table{
		{Type: "ws", Settings: keys[settings.WS](), Package: "ws", Constructor: "New", Library: websocket},
		{Type: "wss", Settings: keys[settings.WS](), Package: "ws", Constructor: "New", Library: websocket},
		{Type: "sse", Settings: keys[settings.SSE](), Package: "sse", Constructor: "New", Library: "net/http"},
	}
)
