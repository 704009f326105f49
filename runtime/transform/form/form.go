// Package form reads the bodies that HTML forms send.
package form

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxParts is as many fields as net/url takes.
const maxParts = 10000

const notWhole = "the body is not a whole multipart form"

var (
	errNotUTF8  = errors.New("a field of the form is not UTF-8; for a URL-encoded form, set charset on the source")
	errTooMany  = errors.New("the multipart form has more than 10000 parts")
	errNameless = errors.New("a part of the multipart form has no name")
)

// fields has the values of each name, in the order that they came.
type fields map[string][]value.Value

// ToJSON appends a URL-encoded or multipart form as an object, with an array for a name
// that repeats. A field is a string, and a file is {filename, content_type, base64}.
func ToJSON(dst []byte, m *message.Message) ([]byte, error) {
	form := fields{}
	var err error
	if media, parameters, _ := mime.ParseMediaType(m.ContentType()); media == "multipart/form-data" {
		err = form.addParts(multipart.NewReader(bytes.NewReader(m.Body()), parameters["boundary"]))
	} else {
		err = form.addQuery(m.BodyText())
	}
	if err != nil {
		return dst, err
	}
	members := make([]value.Member, 0, len(form))
	for name, values := range form {
		member := value.Member{Key: name, Value: values[0]}
		if len(values) > 1 {
			member.Value = value.Array(values)
		}
		members = append(members, member)
	}
	return value.Append(dst, value.Object(members))
}

func (f fields) addText(name, text string) error {
	if !utf8.ValidString(name) || !utf8.ValidString(text) {
		return errNotUTF8
	}
	f[name] = append(f[name], value.String(text))
	return nil
}

func (f fields) addQuery(body string) error {
	query, err := url.ParseQuery(body)
	if err != nil {
		return secret.NewDetailed("the body is not a URL-encoded form", err.Error())
	}
	for name, texts := range query {
		for _, text := range texts {
			if err := f.addText(name, text); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f fields) addParts(r *multipart.Reader) error {
	for range maxParts + 1 {
		part, err := r.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that lacks its last boundary wraps it
			return nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		if err != nil {
			return secret.NewDetailed(notWhole, notWhole+": "+err.Error())
		}
		if err := f.addPart(part, content); err != nil {
			return err
		}
	}
	return errTooMany
}

func (f fields) addPart(part *multipart.Part, content []byte) error {
	name, contentType := part.FormName(), part.Header.Get("Content-Type")
	switch {
	case name == "":
		return errNameless
	case part.FileName() == "" && (contentType != message.TypeBinary || len(content) == 0):
		return f.addText(name, string(content))
	}
	f[name] = append(f[name], value.Object([]value.Member{
		{Key: "filename", Value: value.String(part.FileName())},
		{Key: "content_type", Value: value.String(cmp.Or(contentType, "text/plain"))},
		{Key: "base64", Value: value.String(base64.StdEncoding.EncodeToString(content))},
	}))
	return nil
}
