package settings

import "time"

// Transform is one step. It has one operation, which content_type may accompany.
type Transform struct {
	// Drop the messages for which this is false.
	Filter CEL `key:"filter"`
	// Replace the body with this program's output. None drops the message, and a second fails the step.
	JQ JQ `key:"jq"`
	// Replace the body with this text.
	Template Template `key:"template" is:"body"`
	// Make several messages of one: lines, for each line that is not blank; csv, for each
	// record; or a jq program such as .events[], for each output. Later steps get each part.
	Split JQ `key:"split"`
	// How split: csv reads the body.
	CSV CSV `key:"csv"`
	// Keep values for later steps, or remove them.
	Attributes *AttributeOps `key:"attributes"`
	// Edit headers.
	Headers *HeaderOps `key:"headers"`
	// Convert the body.
	Codec string `key:"codec,fixed" enum:"json text base64_encode base64_decode form_to_json cloudevents"`
	// Make a JSON object of a text body.
	Parse *Parse `key:"parse"`
	// The new content type: alone, or for the output of jq or template.
	ContentType string `key:"content_type"`
	// Replace the values at these JSONPaths with "[redacted]".
	Redact []string `key:"redact,fixed" is:"jsonpath"`
	// Replace these kinds of personal data, wherever they are in the body, with markers such as [email].
	Scrub []string `key:"scrub,fixed" enum:"email phone card iban ip"`
	// Refuse a body that does not match a JSON Schema.
	Validate *SchemaCheck `key:"validate"`
	// Put the answer of an HTTP call into the body.
	Enrich *Enrich `key:"enrich"`
	// Put a row of a table into the body.
	Lookup *Lookup `key:"lookup"`
	// Call a Go function of your own, as in ./pricing.Apply. Its package is named as a plugin's is.
	Go string `key:"go,fixed"`
}

// Enrich calls a URL and puts its JSON answer into a body that is a JSON object.
type Enrich struct {
	// What to call. One that depends on the message is held to egress.
	URL Template `key:"url,required" is:"url http https"`
	// POST sends the body.
	Method string `key:"method" enum:"GET POST" default:"GET"`
	// What POST sends in place of the message's body. It is JSON, unless headers has a Content-Type.
	Body Template `key:"body" is:"body"`
	// Headers to send.
	Headers Map[Template] `key:"headers" is:"header"`
	// Where the answer goes: a key, or several joined by dots.
	Into string `key:"into,required,fixed"`
	// The time allowed for the call.
	Timeout time.Duration `key:"timeout" default:"2s"`
	// How long the answer to a GET is kept in memory. Default: it is not.
	Cache time.Duration `key:"cache"`
	// Whether a failed call fails the step, or leaves the body as it is.
	OnError string `key:"on_error" enum:"fail skip" default:"fail"`
}

// HeaderOps edits headers: remove first, then set, then add.
type HeaderOps struct {
	// Headers to replace.
	Set Map[Template] `key:"set" is:"header"`
	// Values to append.
	Add Map[Template] `key:"add" is:"header"`
	// Headers to delete, in any case.
	Remove []string `key:"remove"`
}

// AttributeOps edits attributes: remove first, then set.
type AttributeOps struct {
	// Attributes to replace, each with text.
	Set Map[Template] `key:"set"`
	// Attributes to delete.
	Remove []string `key:"remove"`
}

// The values of split that are no jq program.
const (
	SplitLines JQ = "lines"
	SplitCSV   JQ = "csv"
)

// SchemaCheck holds a body to a JSON Schema, which is built into the relay.
type SchemaCheck struct {
	// The schema. Set this or file.
	Schema JSON `key:"schema,fixed"`
	// A JSON or YAML file with the schema, beside the spec or in the working directory.
	File string `key:"file,fixed"`
	// On a route: where a refused message goes instead of the dead letters.
	OnInvalid *OnInvalid `key:"on_invalid"`
}

// OnInvalid says where a message goes that its schema refuses.
type OnInvalid struct {
	// The destinations. The message has the attribute schema.error.
	To []string `key:"to,required,fixed" is:"destination"`
}
