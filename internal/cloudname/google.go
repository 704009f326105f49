package cloudname

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
)

// The collections of Pub/Sub.
const (
	Topics        = "topics"
	Subscriptions = "subscriptions"
)

var pubsubPath = regexp.MustCompile(`^projects/[^/\s]+/(topics|subscriptions)/[A-Za-z][\w.~+%-]{0,254}$`)

// IsPubSubPath reports whether the name of a topic or subscription has its project in it.
func IsPubSubPath(name string) bool { return strings.HasPrefix(name, "projects/") }

// PubSubPath returns the full name of a member of a collection.
func PubSubPath(project, collection, name string) (string, error) {
	if !IsPubSubPath(name) {
		if project == "" {
			return "", fmt.Errorf("needs gcp.project, or the form projects/PROJECT/%s/ID", collection)
		}
		name = "projects/" + project + "/" + collection + "/" + name
	}
	if parts := pubsubPath.FindStringSubmatch(name); parts == nil || parts[1] != collection {
		return "", fmt.Errorf(`must be ID or projects/PROJECT/%s/ID, where ID is a letter and then letters, digits or any of "-_.~+%%"`, collection)
	}
	return name, nil
}

// IsGoogle reports whether a host is Google's own, and so no emulator.
func IsGoogle(host string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(host), "."), ".googleapis.com")
}

// IsEmulator reports whether an endpoint of Pub/Sub is that of an emulator.
func IsEmulator(endpoint string) (bool, error) {
	host, port, err := net.SplitHostPort(endpoint)
	if err != nil || host == "" || port == "" || strings.Contains(endpoint, "/") {
		return false, errors.New("must be HOST:PORT for pubsub, as in localhost:8085")
	}
	return !IsGoogle(host), nil
}
