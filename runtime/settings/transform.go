package settings

import "time"

// Transform is one step. It has one operation, which content_type may accompany.
type Transform struct {
	// Drop the messages for which this is false.
	Filter CEL `key:"filter"`
	// Replace the body with this program's output. If there is no output, the message is dropped. If there is more
	// than one, the step fails.
	JQ JQ `key:"jq"`
	// Replace the body with this text.
	Template Template `key:"template" is:"body"`
	// Make several messages of one. With lines, each line that is not blank is a message. With csv, each record is.
	// With a jq program such as .events[], each output is. Later steps run on each of them.
	Split JQ `key:"split"`
	// How split: csv reads the body.
	CSV CSV `key:"csv"`
	// Set or remove attributes, which carry values to later steps.
	Attributes *AttributeOps `key:"attributes"`
	// Edit headers.
	Headers *HeaderOps `key:"headers"`
	// Convert the body to or from another encoding, such as base64, a form or CloudEvents.
	Codec string `key:"codec,fixed" enum:"json text base64_encode base64_decode form_to_json cloudevents"`
	// Make a JSON object of a text body.
	Parse *Parse `key:"parse"`
	// Set the message's content type. It can be a step by itself, or stand beside jq or template to give the type of
	// their output.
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
	// The URL to call. If it depends on the message, egress limits where it may lead.
	URL Template `key:"url,required" is:"url http https"`
	// The method of the call. POST sends the message's body.
	Method string `key:"method" enum:"GET POST" default:"GET"`
	// What POST sends in place of the message's body. It is JSON, unless headers has a Content-Type.
	Body Template `key:"body" is:"body"`
	// Headers to send.
	Headers Map[Template] `key:"headers" is:"header"`
	// The field of the body that gets the answer, such as customer or order.customer.
	Into string `key:"into,required,fixed"`
	// The time allowed for the call.
	Timeout time.Duration `key:"timeout" default:"2s"`
	// How long the answer to a GET is kept in memory. By default, every message makes a call.
	Cache time.Duration `key:"cache"`
	// Whether a failed call fails the step, or leaves the body as it is.
	OnError string `key:"on_error" enum:"fail skip" default:"fail"`
}

// HeaderOps edits headers: remove first, then set, then add.
type HeaderOps struct {
	// Headers to set, replacing any values that they have.
	Set Map[Template] `key:"set" is:"header"`
	// Values to add to headers, after any that they have.
	Add Map[Template] `key:"add" is:"header"`
	// The names of headers to delete. Upper and lower case are the same.
	Remove []string `key:"remove"`
}

// AttributeOps edits attributes: remove first, then set.
type AttributeOps struct {
	// Attributes to set. Each value is text.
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
	// The destinations of a refused message. Its attribute schema.error says why it was refused.
	To []string `key:"to,required,fixed" is:"destination"`
}
