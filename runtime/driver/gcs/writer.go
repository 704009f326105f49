package gcs

import (
	"context"
	"errors"
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"cloud.google.com/go/storage"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	maxNameBytes     = 1024
	maxMetadataBytes = 8 << 10
)

type writer struct{ *client }

// Check passes a denial, since a writer need not be allowed to see the bucket.
func (w writer) Check(ctx context.Context) error {
	if _, err := w.bucket.Attrs(ctx); statusOf(err) != http.StatusForbidden {
		return describe(err)
	}
	return nil
}

func (w writer) Write(ctx context.Context, u *bucket.Upload) (*driver.Reply, error) {
	if len(u.Name) > maxNameBytes || !isText(u.Name) {
		return nil, driver.TemplateError("key", errors.New("a name is at most 1024 bytes of UTF-8, with no control character"))
	}
	object := w.bucket.Object(u.Name)
	sum := crc32.Checksum(u.Body, crc32.MakeTable(crc32.Castagnoli))
	upload := object.If(storage.Conditions{DoesNotExist: true}).NewWriter(ctx)
	upload.ChunkSize = 0 // one request, and no buffer of 16MiB
	upload.CRC32C, upload.SendCRC32C, upload.Metadata = sum, true, u.MetadataMap()
	if isText(u.Type) {
		upload.ContentType = u.Type
	}
	_, _ = upload.Write(u.Body) // Close has its error too
	err := upload.Close()
	if err == nil {
		return reply("Gcs-Generation", strconv.FormatInt(upload.Attrs().Generation, 10)), nil
	}
	if statusOf(err) != http.StatusPreconditionFailed {
		return nil, describe(err)
	}
	// The name is taken, perhaps by an earlier attempt whose answer was lost.
	switch existing, err := object.Attrs(ctx); {
	case statusOf(err) == http.StatusNotFound:
		return nil, driver.Fail(driver.Transient, errors.New("an object had the name, and has just gone"))
	case statusOf(err) == http.StatusForbidden:
		return nil, refusal(http.StatusPreconditionFailed, "an object has the name, and comparing with it needs storage.objects.get")
	case err != nil:
		return nil, describe(err)
	case existing.CRC32C != sum || existing.Size != int64(len(u.Body)):
		return nil, refusal(http.StatusPreconditionFailed, "an object with other content has the name "+u.Name)
	}
	return reply("Gcs-Existing", "true"), nil
}

func reply(name, text string) *driver.Reply {
	return &driver.Reply{Status: http.StatusOK, Header: message.Header{{Name: name, Value: text}}}
}

func isText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
