package httpout

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const maxRedirects = 10

// follow sends r, and goes on to wherever the answers point.
func (d *destination) follow(ctx context.Context, r *request) (*driver.Reply, error) {
	limit := maxDetail
	if d.wantReply {
		limit = maxReply
	}
	for range maxRedirects + 1 {
		reply, err := d.transport.exchange(ctx, r, limit)
		if err != nil {
			return nil, err
		}
		location := reply.Header.Get("Location")
		switch reply.Status {
		case 301, 302, 303, 307, 308:
		default:
			location = ""
		}
		if location == "" {
			return reply, nil
		}
		if err := d.redirect(r, reply.Status, location); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("stopped after 10 redirects")
}

// redirect turns r into the request that a redirect asks for.
func (d *destination) redirect(r *request, status int, location string) error {
	if status == 301 && len(r.body) > 0 {
		return driver.Fail(driver.Permanent, errors.New("status 301: following it would drop the body; change url to the new address"), "301")
	}
	next, err := r.url.Parse(location)
	if err != nil || next.Scheme != "http" && next.Scheme != "https" {
		return errors.New("redirected to something that is not an HTTP URL")
	}
	if status < 307 && r.method != "GET" && r.method != "HEAD" {
		d.redirected.Log("status", status)
		r.method, r.body = "GET", nil
		r.remove("Content-Type")
		r.remove("Content-Encoding")
	}
	if !trusted(r.url, next) { // the spec's headers are where credentials go
		r.remove("Authorization")
		r.header = slices.DeleteFunc(r.header, func(f message.Field) bool { return d.holdsSecret(f.Value) }) // set by a transform
		for _, header := range d.settings.Headers {
			if header.Name != "Content-Type" && header.Name != "User-Agent" {
				r.remove(header.Name)
			}
		}
	}
	r.url = next
	return nil
}

func trusted(from, to *url.URL) bool {
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (to.Scheme == "https" || from.Scheme == "http")
}

func (d *destination) statusError(reply *driver.Reply) error {
	err := driver.StatusError(reply.Status)
	err.RetryAfter = backoff.RetryAfter(reply.Header.Get("Retry-After"))
	// Part of a body is never quoted: the cut could fall inside a secret and defeat masking.
	if len(reply.Body) <= maxDetail && utf8.Valid(reply.Body) {
		err.Detail = d.urlPieces.Mask(d.secrets.Mask(strings.TrimSpace(string(reply.Body))))
	}
	return err
}
