package settings

import "time"

// Journal records what happened to each message. It has either path or url.
type Journal struct {
	// The SQLite file, for one replica.
	Path string `key:"path" is:"file"`
	// The PostgreSQL database that replicas share.
	URL string `key:"url" is:"url postgres postgresql"`
	// How long an entry is kept. An entry with a dead letter stays until that is resent or discarded.
	Keep time.Duration `key:"keep,required"`
	// Past this size, the oldest finished entries are deleted.
	MaxBytes Size `key:"max_bytes" default:"1GiB"`
	// Which messages have their bodies kept. A dead letter keeps its body regardless, until it is resent or
	// discarded.
	Bodies string `key:"bodies" enum:"all failed none" default:"all"`
	// JSONPaths that are hidden wherever a body is shown.
	Redact []string `key:"redact,fixed" is:"jsonpath"`
}

// KeepsDeadLetters reports whether dead letters have a place other than the log.
func (s *Spec) KeepsDeadLetters() bool { return s.DeadLetter != nil || s.Journal != nil }
