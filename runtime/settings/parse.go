package settings

// Parse makes a JSON object of a text body. It has one of regex, grok and format.
type Parse struct {
	// A regular expression, whose named groups become the fields.
	Regex string `key:"regex,fixed,wired"`
	// A grok pattern, such as %{IP:client} %{WORD:method}.
	Grok string `key:"grok,fixed,wired"`
	// A well-known format. With no other key, it can be written as parse: logfmt.
	Format string `key:"format,fixed,wired" enum:"logfmt syslog access_log"`
	// The type of each field that should not stay a string, as in {status: number}.
	Types Map[string] `key:"types,fixed,wired" enum:"number boolean"`
	// Whether a body that cannot be parsed fails the step, or stays as it is.
	OnError string `key:"on_error" enum:"fail skip" default:"fail"`
}
