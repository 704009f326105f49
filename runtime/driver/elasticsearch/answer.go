package elasticsearch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// setUpFaults are in the errors that have the status 400, and that any document would get until an operator acts.
var setUpFaults = []string{
	"index_closed_exception", "pipeline with id [", "only write ops with an op_type of create", "shards open", "no write index is defined",
}

func (d *destination) settle(answer []byte, errs []error) error {
	root, _ := value.Parse(value.View(answer))
	items, _ := root.Get("items")
	if items.Kind() != value.KindArray || items.Len() != len(errs) {
		return driver.Fail(driver.Transient, errors.New("the answer is not that of a bulk API"))
	}
	for i, item := range items.Slice() {
		for _, result := range item.Fields() { // its one key is the action, which a pipeline may have changed
			item = result
		}
		errs[i] = d.itemError(item)
	}
	return nil
}

func (d *destination) itemError(item value.Value) error {
	code, _ := item.Get("status")
	status, action := int(code.Float()), d.settings.Action
	// A repeat finds its document there already, or gone.
	if status/100 == 2 || status == 409 && action == "create" || status == 404 && action == "delete" {
		return nil
	}
	cause, _ := item.Get("error")
	kind := cause.At("type").Text()
	reason := cause.At("reason").Text()
	if inner, ok := cause.Get("caused_by"); ok {
		reason += ": " + inner.At("reason").Text()
	}
	e := driver.StatusError(status)
	e.Err = fmt.Errorf("%w: %s", e.Err, strings.Clone(kind))
	e.Detail = d.secrets.Mask(strings.Clone(reason)) // which may quote the document
	isSetUp := func(start string) bool { return kind == start || strings.Contains(reason, start) }
	switch {
	case status == 409: // another writer came between the read and the write of an update
		e.Class, e.Answered = driver.Transient, true
	case status == 404:
		e.Refusal = true
	case status == 400 && !strings.Contains(kind, "parsing") && slices.ContainsFunc(setUpFaults, isSetUp):
		e.Refusal = true
	}
	return e
}
