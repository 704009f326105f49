package brokername

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLevels bounds a topic. A broker may end the connection over a deeper one, which would look like an outage.
const maxLevels = 200

// IsMQTTText reports whether s can be a string in a packet. A broker may end the connection over one that cannot.
func IsMQTTText(s string) bool {
	return len(s) <= math.MaxUint16 && utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return unicode.IsControl(r) || 0xfdd0 <= r && r <= 0xfdef || r&0xfffe == 0xfffe
	})
}

func checkText(s string) error {
	switch {
	case s == "":
		return errors.New("is empty")
	case !IsMQTTText(s):
		return errors.New("must be UTF-8 of at most 65535 bytes, with no control character")
	}
	return nil
}

// MQTTTopic returns what keeps a topic from being published to, in words that follow the key's name.
func MQTTTopic(topic string) error {
	if strings.ContainsAny(topic, "+#") {
		return errors.New("cannot hold + or #, which are for subscribing")
	}
	if strings.Count(topic, "/") >= maxLevels {
		return fmt.Errorf("cannot have more than %d levels", maxLevels)
	}
	return checkText(topic)
}

// MQTTGroup is MQTTTopic for the name of a shared subscription.
func MQTTGroup(group string) error {
	if strings.ContainsAny(group, "/+#") {
		return errors.New("cannot hold /, + or #")
	}
	return checkText(group)
}

// MQTTFilter is MQTTTopic for subscribing.
func MQTTFilter(filter string) error {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if strings.ContainsAny(level, "+#") && level != "+" && (level != "#" || i < len(levels)-1) {
			return errors.New("can have + only as a whole level, and # only as the whole last level")
		}
	}
	return checkText(filter)
}

// MatchesMQTTFilter reports whether a subscription to filter is sent topic.
func MatchesMQTTFilter(filter, topic string) bool {
	if shared, ok := strings.CutPrefix(filter, "$share/"); ok {
		_, filter, _ = strings.Cut(shared, "/")
	}
	filter = strings.TrimPrefix(filter, "$queue/") // some brokers' shared subscription with no name
	if strings.HasPrefix(topic, "$") && !strings.HasPrefix(filter, "$") {
		return false
	}
	for {
		want, filterRest, filterGoesOn := strings.Cut(filter, "/")
		level, topicRest, topicGoesOn := strings.Cut(topic, "/")
		switch {
		case want == "#":
			return true
		case want != "+" && want != level:
			return false
		case !topicGoesOn:
			return !filterGoesOn || filterRest == "#"
		case !filterGoesOn:
			return false
		}
		filter, topic = filterRest, topicRest
	}
}
