package settings

// Elasticsearch is a destination that sends documents to the bulk API of Elasticsearch or OpenSearch.
type Elasticsearch struct {
	// The server, such as https://search.example.com:9200.
	URL string `key:"url,required" is:"url http https"`
	// The index, alias or data stream.
	Index Template `key:"index,required" is:"key"`
	// The document's id. Default: the delivery's idempotency key, so that a repeat is not indexed twice.
	ID Template `key:"id" is:"key"`
	// What to do with the document. Default: index if id is set, and otherwise create, which data streams need.
	Action string `key:"action,fixed" enum:"index create update delete"`
	// The ingest pipeline that documents pass through.
	Pipeline string `key:"pipeline"`
	// The user to log in as. Set it with password.
	Username string `key:"username"`
	// That user's password.
	Password string `key:"password"`
	// An API key, in its encoded form.
	APIKey string `key:"api_key" is:"credential"`
	// How to verify the server, and a certificate to present.
	TLS *TLS `key:"tls"`
}

func (s *Elasticsearch) setDependentDefaults() {
	if s.Action == "" && s.ID.IsSet() {
		s.Action = "index"
	} else if s.Action == "" {
		s.Action = "create"
	}
}

// InfluxDB is a destination that writes points.
type InfluxDB struct {
	// The server, such as http://localhost:8086.
	URL string `key:"url,required" is:"url http https"`
	// The bucket, for InfluxDB 2 and 3. Set this or database.
	Bucket string `key:"bucket"`
	// The organization that owns the bucket.
	Org string `key:"org"`
	// An API token.
	Token string `key:"token" is:"credential"`
	// The database, for InfluxDB 1.
	Database string `key:"database"`
	// The user to log in as. Set it with password.
	Username string `key:"username"`
	// That user's password.
	Password string `key:"password"`
	// A jq program that turns the body into {measurement, tags, fields, time}. Without it, the body must already be
	// line protocol.
	Point JQ `key:"point"`
	// The fields of point that are written as integers. Other numbers are floats.
	Integers []string `key:"integers"`
	// The unit of a time that is a number. Default: s with point, and otherwise ns.
	Precision string `key:"precision" enum:"s ms us ns"`
	// How to verify the server, and a certificate to present.
	TLS *TLS `key:"tls"`
}

func (Elasticsearch) driver() {}
func (InfluxDB) driver()      {}
