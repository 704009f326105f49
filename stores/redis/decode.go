package redis

import (
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
	"github.com/hikyakuc/hikyakuc/stores"
)

// decodeRecord reads an entry, and reports whether it is a record. Every decision
// reads a whole window, which with encoding/json would be a fifth of its cost.
func decodeRecord(entry string) (rec stores.CallRecord, ok bool) {
	root, _ := value.Parse(entry)
	for key, v := range root.Fields() {
		switch key {
		case "v":
			rec.Version = int(v.Float())
		case "msg_id":
			rec.MsgID = v.Text()
		case "at":
			var err error
			if rec.At, err = time.Parse(time.RFC3339, v.Text()); err != nil {
				return rec, false
			}
		case "route":
			rec.Route = v.Text()
		case "key":
			rec.Key = v.Text()
		case "state":
			rec.State = v.Text()
		case "decision":
			rec.Decision = decodeList(v, decodeAnswer)
		case "model":
			rec.Model = v.Text()
		case "delivered_to":
			rec.DeliveredTo = decodeList(v, value.Value.Text)
		case "outcome":
			rec.Outcome = v.Text()
		case "router":
			rec.Router = v.Text()
		case "to":
			rec.To = decodeList(v, value.Value.Text)
		case "why":
			rec.Why = v.Text()
		case "sure":
			rec.Sure = v.Bool()
		case "sticky":
			rec.Sticky = v.Bool()
		case "follow":
			rec.Follow = decodeList(v, value.Value.Text)
		case "passed":
			rec.Passed = decodeList(v, decodePass)
		case "cache_key":
			rec.CacheKey = v.Text()
		case "feedback":
			rec.Feedback = decodeFeedback(v)
		}
	}
	return rec, rec.MsgID != ""
}

// decodeList returns nil unless v is an array.
func decodeList[T any](v value.Value, decodeItem func(value.Value) T) []T {
	if v.Kind() != value.KindArray {
		return nil
	}
	items := []T{}
	for item := range v.Items() {
		items = append(items, decodeItem(item))
	}
	return items
}

func decodeAnswer(object value.Value) (a stores.Answer) {
	for key, v := range object.Fields() {
		switch key {
		case "candidate":
			a.Candidate = v.Text()
		case "p":
			a.P = v.Float()
		case "chosen":
			a.Chosen = v.Bool()
		case "margin":
			a.Margin = v.Float()
		}
	}
	return a
}

func decodePass(object value.Value) (p stores.Pass) {
	for key, v := range object.Fields() {
		switch key {
		case "router":
			p.Router = v.Text()
		case "why":
			p.Why = v.Text()
		case "answers":
			p.Answers = decodeList(v, decodeAnswer)
		}
	}
	return p
}

func decodeFeedback(object value.Value) *stores.Feedback {
	if object.Kind() != value.KindObject {
		return nil
	}
	fb := new(stores.Feedback)
	for key, v := range object.Fields() {
		switch key {
		case "correct":
			fb.Correct = decodeList(v, value.Value.Text)
		case "note":
			fb.Note = v.Text()
		case "source":
			fb.Source = v.Text()
		case "at":
			fb.At, _ = time.Parse(time.RFC3339, v.Text()) // a correction counts without its time
		}
	}
	return fb
}
