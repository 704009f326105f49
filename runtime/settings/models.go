package settings

import (
	"cmp"
	"time"
)

// Models holds what all ai routers share.
type Models struct {
	// The model of each ai router that has engine: generative and names no model, as provider/name.
	Default string `key:"default" is:"model"`
	// The model of each ai router that has engine: decision and names no model, as provider/name.
	Decision string `key:"decision" is:"model"`
	// How a failed request is repeated before the next model is tried.
	Retry ModelRetry `key:"retry"`
	// The models to try, in order, when a router's own model fails.
	Fallback ModelFallback `key:"fallback"`
	// What each model costs, by its provider/name. Model destinations use it too.
	Prices Map[Price] `key:"prices"`
}

// Price is what a model's tokens cost, in one currency of your choice.
type Price struct {
	// The price of a million input tokens.
	Input float64 `key:"input,required"`
	// The price of a million output tokens, thinking included.
	Output float64 `key:"output,required"`
}

// Of returns the cost of a request.
func (p Price) Of(inputTokens, outputTokens int) float64 {
	return (p.Input*float64(max(inputTokens, 0)) + p.Output*float64(max(outputTokens, 0))) / 1e6
}

// PriceOf returns the price of a model, and whether it has one.
func PriceOf(prices Map[Price], model string) (Price, bool) {
	for _, p := range prices {
		if p.Name == model {
			return p.Value, true
		}
	}
	return Price{}, false
}

// ModelRetry says how a failed request to a model is repeated.
type ModelRetry struct {
	// How many times each model is tried, the first attempt included.
	Attempts int `key:"attempts" default:"3"`
	// The first wait, which doubles after each try.
	Backoff time.Duration `key:"backoff" default:"500ms"`
	// The longest wait.
	MaxBackoff time.Duration `key:"max_backoff" default:"10s" atleast:"Backoff"`
}

// ModelFallback lists the models to try when the first fails.
type ModelFallback struct {
	// The fallback models of routers with engine: generative.
	Default []string `key:"default" is:"model"`
	// The fallback models of routers with engine: decision.
	Decision []string `key:"decision" is:"model"`
}

// Genkit says where models are served.
type Genkit struct {
	// Has no effect, and is accepted so that specs for the hikyaku interpreter compile. The relay links the
	// providers that its models need.
	Plugins []string `key:"plugins,fixed,wired" enum:"systemone googlegenai anthropic openai openrouter ollama llmfake"`
	// The servers of decision models.
	SystemOne SystemOne `key:"systemone"`
	// The server of ollama/ models.
	Ollama Ollama `key:"ollama"`
	// The server of openai/ models.
	OpenAI OpenAI `key:"openai"`
}

func (g *Genkit) setDependentDefaults() {
	g.SystemOne.OllamaURL = cmp.Or(g.SystemOne.OllamaURL, g.Ollama.URL)
}

// SystemOne says where decision models are served.
type SystemOne struct {
	// Has no effect, and is accepted so that specs for the hikyaku interpreter compile. The provider in a model's
	// name picks its server.
	Servers []string `key:"servers,fixed,wired" enum:"typesafe openrouter workersai ollama"`
	// Servers of your own that speak the protocol of decision models.
	Custom []SystemOneServer `key:"custom"`
	// The account of cloudflare-decisions/ models. Default: $CLOUDFLARE_ACCOUNT_ID.
	WorkersAIAccountID string `key:"workersai_account_id"`
	// The server of ollama-decisions/ models. Default: genkit.ollama.url.
	OllamaURL string `key:"ollama_url" is:"url http https"`
	// The server of typesafe/ models. Default: $TYPESAFE_BASE_URL, else TypeSafe's own.
	TypeSafeBaseURL string `key:"typesafe_base_url" is:"url http https"`
	// The server of openrouter-decisions/ models. Default: OpenRouter's own.
	OpenRouterBaseURL string `key:"openrouter_base_url" is:"url http https"`
}

// SystemOneServer is a server of decision models.
type SystemOneServer struct {
	// The name for this server's models, which are then written as provider/name.
	Provider string `key:"provider,required,fixed"`
	// The server's URL, to which the paths below are added.
	BaseURL string `key:"base_url,required" is:"url http https"`
	// The path to which questions are sent.
	Path string `key:"path" is:"path" default:"/v1/systemone"`
	// The path at which the server lists its models.
	ModelsPath string `key:"models_path" is:"path"`
	// Sent as a bearer token.
	APIKey string `key:"api_key"`
	// More headers to send.
	Headers Map[string] `key:"headers" is:"header"`
	// Has no effect, since a state is always text.
	Images bool `key:"images,wired"`
}

// Ollama is an Ollama server.
type Ollama struct {
	// The server's URL.
	URL string `key:"url" is:"url http https" default:"http://localhost:11434"`
}

// OpenAI is a server with OpenAI's API.
type OpenAI struct {
	// The base URL of the API. Default: $OPENAI_BASE_URL, else OpenAI's own.
	BaseURL string `key:"base_url" is:"url http https"`
}
