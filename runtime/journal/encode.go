package journal

import (
	"bytes"
	"encoding/json"

	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// An encoder is the scratch space of the goroutine that writes groups.
type encoder struct {
	// records has those of the rows that are being stored.
	records []byte
	// Most messages of a group take the same routes, so the last are kept, as JSON and as stored.
	routes       []byte
	maskedRoutes string
}

func (e *encoder) reset() { e.records, e.routes = e.records[:0], nil }

// room returns an empty slice in which the record of m is likely to fit.
func (e *encoder) room(m *message.Message) []byte {
	const slack = 512
	if m == nil {
		return nil
	}
	size := int(m.Size()) + slack
	if size > groupBytes {
		return make([]byte, 0, size)
	}
	if cap(e.records)-len(e.records) < size {
		e.records = make([]byte, 0, min(2*cap(e.records)+size, 2*groupBytes))
	}
	return e.records[len(e.records):]
}

// take keeps the next room from overlapping a record, wherever that lies.
func (e *encoder) take(record []byte) {
	e.records = e.records[:min(len(e.records)+len(record), cap(e.records))]
}

// appendAttempt appends a as a line of JSON.
func (j *Journal) appendAttempt(lines []byte, a event.Attempt) []byte {
	a.Error, a.Answer = j.clean(a.Error, maxTextBytes), j.clean(a.Answer, maxAnswerBytes)
	line, _ := json.Marshal(&a) // it has only texts and finite numbers
	return append(append(lines, line...), '\n')
}

// keepsBody is true, under bodies: failed, of a message that may yet fail.
func (j *Journal) keepsBody(status event.Status) bool {
	return j.settings.Bodies == "all" || j.settings.Bodies == "failed" && status >= event.Accepted && status <= event.Failed
}

// appendRecord returns m as it is stored, in the room of dst, and 1 if that includes its body. As in a
// dead letter, secrets are masked in all but the body, which stays whole.
func (j *Journal) appendRecord(dst []byte, m *message.Message, status event.Status) (record []byte, hasBody int64) {
	if m == nil {
		return nil, 0
	}
	m = m.Clone()
	m.MaskEnvelope(j.host.Masker)
	hasBody = 1
	if !j.keepsBody(status) {
		m.ContentType()
		m.SetNoBody()
		hasBody = 0
	}
	record, err := message.AppendRecord(dst, m)
	if err != nil {
		return nil, 0
	}
	return record, hasBody
}

func (j *Journal) routesText(routes []event.Route) string {
	text, err := json.Marshal(routes)
	if err != nil || routes == nil {
		return "[]"
	}
	if e := &j.encoder; !bytes.Equal(text, e.routes) {
		e.routes, e.maskedRoutes = text, storable(string(j.host.Masker.MaskJSON(text)))
	}
	return j.encoder.maskedRoutes
}

// clean masks secrets before it cuts text short, so that no part of one is left.
func (j *Journal) clean(text string, limit int) string {
	if text == "" {
		return ""
	}
	text = j.host.Masker.Mask(text)
	return storable(text[:min(len(text), limit)])
}
