package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const maxRedirects = 10

// Follow sends r as it is, past no layer, and goes on to wherever the answers point.
func (c *Client) Follow(ctx context.Context, r *Request) (*driver.Reply, error) {
	for range maxRedirects + 1 {
		reply, err := c.Exchange(ctx, r)
		if errors.Is(err, ErrIncomplete) && !c.fetches {
			return nil, ErrNoReply
		} else if err != nil {
			return nil, err
		}
		location := ""
		switch reply.Status {
		case 301, 302, 303, 307, 308:
			location = reply.Header.Get("Location")
		}
		if location == "" {
			return reply, nil
		}
		if r, err = c.redirect(*r, reply.Status, location); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("stopped after 10 redirects")
}

// redirect returns the request that a redirect of r asks for.
func (c *Client) redirect(r Request, status int, location string) (*Request, error) {
	becomesGet := status < 307 && (!r.OnlyReads() || len(r.Body) > 0)
	if becomesGet && (status != 303 || !c.fetches) {
		err := fmt.Errorf("status %d: following it would drop the method and the body; change url to the new address", status)
		return nil, driver.Fail(driver.Permanent, err, strconv.Itoa(status))
	}
	next, err := r.URL.Parse(location)
	if err != nil || !fetchable(next) {
		return nil, errors.New("redirected to something that is not an HTTP URL")
	}
	r.Header = slices.Clone(r.Header)
	if becomesGet {
		r.Method, r.Body = "GET", nil
		r.remove("Content-Type")
		r.remove("Content-Encoding")
	}
	if !trusted(r.URL, next) { // the spec's headers are where credentials go
		r.Header = slices.DeleteFunc(r.Header, func(f message.Field) bool {
			return hop.KindOf(f.Name) == hop.Credential || f.Name == "Host" || c.holdsSecret(f.Value)
		})
		for _, header := range c.headers {
			if header.Name != "Content-Type" && header.Name != "User-Agent" {
				r.remove(header.Name)
			}
		}
	}
	r.URL = next
	return &r, nil
}

func trusted(from, to *url.URL) bool {
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (to.Scheme == "https" || from.Scheme == "http")
}
