// Package brokername checks the names that Kafka, NATS and MQTT take, for the compiler
// and for relays. An error reads on from the name of a key, and does not quote the value.
package brokername

import (
	"errors"
	"strings"
	"unicode"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
)

// maxSubject leaves room in a line of the protocol, which a server hangs up on past 4,096 bytes.
const maxSubject = 3800

// Broker checks the address of a Kafka broker, whose port is optional.
func Broker(address string) error {
	if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
		address += ":9092"
	}
	if scalar.Address(address) != nil || address[0] == ':' || strings.Contains(address, ",") {
		return errors.New("must each be one host or host:port, such as kafka-1:9092")
	}
	return nil
}

// Topic checks the name of a Kafka topic.
func Topic(name string) error {
	illegal := func(r rune) bool {
		return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
	}
	if name == "" || name == "." || name == ".." || len(name) > 249 || strings.ContainsFunc(name, illegal) {
		return errors.New("must be an exact name of up to 249 letters, digits, dots, dashes and underscores")
	}
	return nil
}

// Subject checks a NATS subject to publish to.
func Subject(subject string) error { return tokens(subject, false) }

// Filter checks a NATS subject to subscribe to.
func Filter(subject string) error { return tokens(subject, true) }

func tokens(subject string, wildcards bool) error {
	if len(subject) > maxSubject {
		return errors.New("must have at most 3,800 bytes")
	}
	for more := true; more; {
		var token string
		switch token, subject, more = strings.Cut(subject, "."); {
		case token == "" || strings.ContainsFunc(token, blank):
			return errors.New("must be words without spaces, joined by single dots")
		case !wildcards && (token == "*" || token == ">"):
			return errors.New("cannot have a wildcard when publishing")
		case token == ">" && more:
			return errors.New("can have > only at its end")
		}
	}
	return nil
}

func blank(r rune) bool { return r <= ' ' || r == unicode.MaxASCII }

// Queue checks the name of a NATS queue group.
func Queue(name string) error {
	if strings.ContainsFunc(name, blank) {
		return errors.New("cannot have a space")
	}
	return nil
}

// Stream checks the name of a JetStream stream.
func Stream(name string) error {
	if Durable(name) != name {
		return errors.New(`cannot have a space or any of . * > / \`)
	}
	return nil
}

// Durable returns name with _ for each character that a JetStream consumer's cannot have.
func Durable(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune(` .*>/\`, r) {
			return '_'
		}
		return r
	}, name)
}
