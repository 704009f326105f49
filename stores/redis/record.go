package redis

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/stores"
)

// encode returns a record as a list's entry: compact JSON whose first "at" is the
// record's own, in UTC, and whose feedback comes last. The scripts rely on all three.
func encode(rec stores.CallRecord) ([]byte, error) {
	feedback := rec.Feedback
	rec.Version, rec.At, rec.Feedback = stores.RecordVersion, rec.At.UTC(), nil
	entry, err := json.Marshal(rec)
	if err != nil || feedback == nil {
		return entry, err
	}
	end, err := encodeFeedback(*feedback)
	return append(entry[:len(entry)-1], end...), err
}

// encodeFeedback returns the end of an entry that has fb.
func encodeFeedback(fb stores.Feedback) (string, error) {
	text, err := json.Marshal(fb)
	return `,"feedback":` + string(text) + "}", err
}

// storedID returns a message's id as it reads back from JSON, which holds only UTF-8.
func storedID(msgID string) string { return string([]rune(msgID)) }

// idMember returns text that occurs in the entry of that message and in no other.
func idMember(msgID string) string {
	quoted, _ := json.Marshal(msgID) // a string cannot fail
	return `"msg_id":` + string(quoted)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// decode returns the records among entries that it can read, in reverse: a list's oldest first.
func decode(entries []string) []stores.CallRecord {
	records := make([]stores.CallRecord, 0, len(entries))
	for _, entry := range slices.Backward(entries) {
		if rec, ok := decodeRecord(entry); ok {
			records = append(records, rec)
		}
	}
	return records
}

// texts returns the strings of a reply that is an array.
func texts(reply any) []string {
	items, _ := reply.([]any)
	all := make([]string, len(items))
	for i, item := range items {
		all[i], _ = item.(string)
	}
	return all
}
