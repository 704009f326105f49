package plan

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// placeOf says where a template's output lands, and so how it is escaped and checked.
func placeOf(o *spec.Origin) tmpl.Place {
	switch o.Key.Is {
	case "url":
		return tmpl.URL
	case "header":
		return tmpl.Header
	case "key":
		return tmpl.Key
	case "file":
		return tmpl.Name
	}
	if o.Key.Is == "body" || o.Key.Name == "body" {
		contentType := declaredType(o.Parent)
		if o.Key.Holder == reflect.TypeFor[settings.Enrich]() {
			contentType = cmp.Or(contentType, "application/json")
		}
		return bodyPlace(strings.ToLower(contentType))
	}
	driver := ""
	if typ := o.Parent.Child("type"); typ != nil {
		driver = typ.Text
	}
	switch name := o.Key.Name; {
	case name == "to":
		return tmpl.Recipients
	case name == "topic" && driver == "mqtt":
		return tmpl.SlashName
	case name == "routing_key", name == "subject" && (driver == "nats" || driver == "jetstream"):
		return tmpl.DotName
	case name == "topic", name == "channel", name == "detail_type", o.Key.Holder == reflect.TypeFor[settings.BucketOutput]():
		return tmpl.Name
	}
	return tmpl.Text
}

func bodyPlace(contentType string) tmpl.Place {
	switch media, _, _ := strings.Cut(contentType, ";"); {
	case media == "" || strings.Contains(media, "{{"):
		return tmpl.Body
	case strings.Contains(media, "json"):
		return tmpl.JSONBody
	case strings.Contains(media, "x-www-form-urlencoded"):
		return tmpl.FormBody
	case strings.Contains(media, "xml"), strings.Contains(media, "html"):
		return tmpl.MarkupBody
	case strings.Contains(media, "csv"):
		return tmpl.CSVBody
	}
	return tmpl.Text
}

// declaredType returns the content type that stands beside a body template, if any.
func declaredType(holder *spec.Origin) string {
	router, _ := holder.Field.(*settings.Router)
	if first, ok := holder.Field.(**settings.Router); ok {
		router = *first
	}
	if router != nil && router.StateJSON {
		return "application/json"
	}
	if o := holder.Child("content_type"); o != nil {
		return o.Text
	}
	if o := holder.Child("headers"); o != nil {
		if headers, ok := o.Field.(*settings.Map[settings.Template]); ok {
			for _, h := range *headers {
				if strings.EqualFold(h.Name, "Content-Type") {
					return h.Value.Text
				}
			}
		}
	}
	return ""
}
