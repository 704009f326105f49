// Package elasticsearch is the destination for the bulk API of Elasticsearch and OpenSearch.
//
// The answer to a request is 200 even if its items fail, so each message is settled by its own item.
package elasticsearch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bulk"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxID is the servers' limit, in bytes.
const maxID = 512

// New returns the destination, which is a [driver.Merger].
func New(s settings.Elasticsearch, options ...httpclient.Option) driver.Destination {
	return &destination{settings: s.WithDefaults(), options: options}
}

type destination struct {
	*bulk.Sender
	settings settings.Elasticsearch
	options  []httpclient.Option
	secrets  *secret.Masker
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(h *driver.Host) (err error) {
	s := &d.settings
	api := bulk.API{
		URL: s.URL, Path: "_bulk", ContentType: "application/x-ndjson", Username: s.Username, Password: s.Password,
		Query:  url.Values{"filter_path": {"items.*.status,items.*.error"}},
		Append: d.appendItem, Settle: d.settle,
	}
	if s.APIKey != "" {
		api.Authorization = "ApiKey " + s.APIKey
	}
	d.secrets = h.Masker
	d.Sender, err = bulk.Open(h, api, d.options)
	return err
}

// Check asks the server for its version. A user who may only write is known, and is forbidden that.
func (d *destination) Check(ctx context.Context, _ string) error {
	reply, err := d.Do(ctx, "GET", d.Base, nil)
	if reply != nil && reply.Status == 403 {
		return nil
	}
	if err != nil {
		return err
	}
	about, _ := value.Parse(value.View(reply.Body))
	if _, ok := about.Get("version"); !ok {
		return errors.New("what answers at the url is neither Elasticsearch nor OpenSearch")
	}
	return nil
}

// appendItem adds the line of the action, and that of the document.
func (d *destination) appendItem(dst []byte, m *message.Message) ([]byte, error) {
	s := &d.settings
	index, err := s.Index.Render(m)
	if err != nil {
		return nil, driver.TemplateError("index", err)
	}
	id := m.IdempotencyKey()
	if s.ID.IsSet() {
		if id, err = s.ID.Render(m); err != nil {
			return nil, driver.TemplateError("id", err)
		}
	} else if len(id) > maxID || !utf8.ValidString(id) { // JSON would make two such keys one
		id = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))
	}
	if id == "" || len(id) > maxID {
		return nil, driver.TemplateError("id", errors.New("it must have from 1 to 512 bytes"))
	}
	dst = append(append(append(dst, `{"`...), s.Action...), `":{"_index":`...)
	dst = value.AppendString(dst, index)
	dst = value.AppendString(append(dst, `,"_id":`...), id)
	if s.Pipeline != "" {
		dst = value.AppendString(append(dst, `,"pipeline":`...), s.Pipeline)
	}
	dst = append(dst, "}}\n"...)
	if s.Action == "delete" {
		return dst, nil
	}
	text := value.TrimBOM(m.BodyText())
	if document, ok := value.Parse(text); !ok || document.Kind() != value.KindObject {
		return nil, driver.Fail(driver.Permanent, errors.New("the body is not a JSON object; make one with a parse or jq step"))
	}
	if s.Action == "update" {
		return append(value.AppendCompact(append(dst, `{"doc_as_upsert":true,"doc":`...), text), "}\n"...), nil
	}
	return append(value.AppendCompact(dst, text), '\n'), nil
}
