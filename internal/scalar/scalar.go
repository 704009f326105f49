// Package scalar parses the values of spec keys. The compiler uses it on what
// the spec says, and a starting relay on what the environment supplies, so the
// two agree. Errors say what is wanted and never quote the text, which may be
// a secret.
package scalar

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Bool parses the spellings that YAML has had for true and false.
func Bool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

// Int parses a decimal integer from low to high. Leading zeros do not make it octal.
func Int(text string, low, high int) (int, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil {
		return 0, errors.New("must be a whole number")
	}
	return n, within(float64(n), float64(low), float64(high))
}

// Float parses a number from low to high.
func Float(text string, low, high float64) (float64, error) {
	f, ok := number(text)
	if !ok {
		return 0, errors.New("must be a number, with a dot for decimals")
	}
	return f, within(f, low, high)
}

func number(text string) (float64, bool) {
	f, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

func within(n, low, high float64) error {
	switch {
	case low <= n && n <= high:
		return nil
	case low == high:
		return fmt.Errorf("must be %v", low)
	case n < 0 && low == 0 && high >= math.MaxInt32:
		return errors.New("must not be negative")
	case n < low && high >= math.MaxInt32:
		return fmt.Errorf("must be at least %v", low)
	}
	return fmt.Errorf("must be from %v to %.0f", low, high)
}

// Percent parses a share, written as 50% or 0.5.
func Percent(text string) (float64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	f, ok := number(digits)
	if percent {
		f /= 100
	}
	if !ok || f < 0 || f > 1 {
		return 0, errors.New("must be a share from 0 to 1, such as 0.5 or 50%")
	}
	return f, nil
}

// Duration parses Go's syntax, with optional leading days: 1.5d, 1d12h.
func Duration(text string) (time.Duration, error) {
	if strings.HasPrefix(text, "-") {
		return 0, errors.New("must not be negative")
	}
	var days time.Duration
	var err error
	if count, rest, ok := strings.Cut(text, "d"); ok {
		if days, err = time.ParseDuration(count + "h"); strings.Trim(count, "0123456789.") != "" || days > math.MaxInt64/48 {
			days = -1
		}
		text = rest
		if rest == "" {
			text = "0"
		}
	}
	d, restErr := time.ParseDuration(text)
	if err != nil || restErr != nil || days < 0 || d < 0 || 24*days+d < 0 {
		return 0, errors.New("must be a duration with its unit, such as 500ms, 30s, 5m, 1h or 7d")
	}
	return 24*days + d, nil
}

// Size parses a byte count: kb, mb and gb are decimal; k, m, g, kib, mib and gib binary.
func Size(text string) (int64, error) {
	digits := strings.TrimRight(strings.ToLower(text), "kmgib")
	unit := map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
	}[strings.ToLower(text)[len(digits):]]
	f, ok := number(digits)
	if !ok || unit == 0 || f < 0 || f*unit > 1<<60 || f > 0 && f*unit < 1 {
		return 0, errors.New("must be a size, such as 512, 8KiB or 10MB")
	}
	return int64(f * unit), nil
}

// OneOf checks that text is among choices.
func OneOf(text string, choices []string) error {
	if !slices.Contains(choices, text) {
		return errors.New("must be one of " + strings.Join(choices, ", "))
	}
	return nil
}

// Address checks that text is host:port. The host may be empty.
func Address(text string) error {
	colon := strings.LastIndexByte(text, ':')
	host := text[:max(colon, 0)]
	bracketed := strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]")
	if _, err := strconv.ParseUint(text[colon+1:], 10, 16); err != nil || colon < 0 || !bracketed && strings.ContainsAny(host, ":/ ") {
		return errors.New("must be host:port, such as :8080 or 127.0.0.1:8080")
	}
	return nil
}

// URLs returns the URLs in the text of a key with those schemes. Only NATS takes several, with commas between.
func URLs(text string, schemes []string) []string {
	if !slices.Contains(schemes, "nats") {
		return []string{text}
	}
	urls := strings.Split(text, ",")
	for i := range urls {
		urls[i] = strings.TrimSpace(urls[i])
	}
	return urls
}

// URL checks that each of the [URLs] in text is absolute, and has one of the schemes.
func URL(text string, schemes []string) error {
	urls := URLs(text, schemes)
	isWeb := func(u string) bool { return strings.HasPrefix(strings.ToLower(u), "ws") }
	for _, u := range urls {
		if err := oneURL(u, schemes); err != nil {
			return err
		}
		if isWeb(u) != isWeb(urls[0]) {
			return errors.New("must not mix WebSocket URLs with others")
		}
	}
	return nil
}

func oneURL(text string, schemes []string) error {
	u, err := url.Parse(text)
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" {
		return fmt.Errorf("must be a URL that starts with %s:// and names a host", strings.Join(schemes, ":// or "))
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil && u.Port() != "" || strings.HasSuffix(u.Host, ":") {
		return errors.New("must have a port from 0 to 65535 after the colon")
	}
	return nil
}

// HostPort returns the address in a URL that has nothing else.
func HostPort(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Port() == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return "", errors.New("must have a host and a port, and nothing else after its scheme")
	}
	return u.Host, nil
}

// Path checks that text is a request path.
func Path(text string) error {
	if !strings.HasPrefix(text, "/") || strings.ContainsAny(text, "?#") {
		return errors.New(`must start with "/" and have no query`)
	}
	return nil
}

// Token checks that text can be an HTTP method or the name of a header.
func Token(text string) error {
	if !message.ValidName(text) {
		return errors.New("must be a name of letters, digits and dashes, with no space or colon")
	}
	return nil
}

// Dialable returns the address at which this machine reaches a listener on address.
func Dialable(address string) string {
	for _, everywhere := range []string{":", "0.0.0.0:", "[::]:"} {
		if port, ok := strings.CutPrefix(address, everywhere); ok {
			return "127.0.0.1:" + port
		}
	}
	return address
}
