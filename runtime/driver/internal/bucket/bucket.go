// Package bucket is what the drivers of object stores share. A vendor's package
// supplies the requests, as a [Reader] and a [Writer]; the rest is here.
//
// The source hands objects over in the order of the listing, and does not wait
// for one's outcome to read the next. An object is deleted, moved or remembered
// only once all of its messages are final, and only if it has not changed.
package bucket

import (
	"context"
	"errors"
	"io"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// ErrGone says that an object has been removed or overwritten since it was listed.
var ErrGone = errors.New("the object has changed or gone")

// An Object is one version of an object.
type Object struct {
	Name string
	// Version changes whenever the content does.
	Version string
	Size    int64
}

// Content is a download in progress.
type Content struct {
	Body io.ReadCloser
	// Type and Encoding are empty if the object has none.
	Type, Encoding string
	// Metadata is the user's.
	Metadata message.Header
}

// A Part says which of an object's messages one is. The zero Part is the whole object.
type Part struct {
	// Line or Item counts from 1, if the object was split that way.
	Line, Item int64
	// SplitError says why an object that jq should have split is whole.
	SplitError error
}

// A Client reaches one bucket. It is safe for concurrent use, and its errors are as for [driver.Destination].
type Client interface {
	// Check finds out whether the bucket is there.
	Check(ctx context.Context) error
	// CloseIdle drops the connections that are not in use. The client still works afterwards.
	CloseIdle()
}

// A Reader is the client of a source. Read, Copy and Delete return [ErrGone]
// if the bucket no longer has that version.
type Reader interface {
	Client
	// List returns one page, and the token of the next. That is empty before the first and after the last.
	List(ctx context.Context, prefix, token string) (objects []Object, next string, err error)
	// Read starts to download the stored bytes from an offset, for as long as ctx lasts.
	Read(ctx context.Context, o Object, offset int64) (*Content, error)
	Copy(ctx context.Context, o Object, to string) error
	Delete(ctx context.Context, o Object) error
	// Record returns the key under which a store remembers o.
	Record(o Object) string
	// Describe returns the id and the attributes of a message.
	Describe(o Object, p Part) (id string, attributes []value.Member)
}

// An Upload is an object to write.
type Upload struct {
	Name, Type string
	// Metadata has the outgoing headers that the store takes, each name once.
	Metadata message.Header
	Body     []byte
}

// MetadataMap returns the metadata as the SDKs take it.
func (u *Upload) MetadataMap() map[string]string {
	metadata := make(map[string]string, len(u.Metadata))
	for _, f := range u.Metadata {
		metadata[f.Name] = f.Value
	}
	return metadata
}

// A Writer is the client of a destination.
type Writer interface {
	Client
	// Write makes one attempt.
	Write(ctx context.Context, u *Upload) (*driver.Reply, error)
}
