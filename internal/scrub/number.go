package scrub

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// spaces and dashes include those that word processors and banks' pages put inside numbers.
const (
	spaces = " \u00a0\u2009\u202f"
	dashes = "-\u2010\u2011\u2013\u2212\u30fc"
)

// A number is groups of digits.
type number struct {
	digits [19]byte
	groups [8]group
	count  int // of groups
}

type group struct {
	size  int // its digits
	total int // the digits up to its end
	end   int // where it ends in the text
}

// readNumber reads the groups at the start of text, as many as fit. Up to gap separators lie between two.
func readNumber(text, separators string, gap int) (n number) {
	for i, total := 0, 0; n.count < len(n.groups); {
		size := span(text[i:], len(n.digits)+1, func(r rune) bool { return '0' <= r && r <= '9' })
		if size == 0 || total+size > len(n.digits) {
			break
		}
		total += copy(n.digits[total:], text[i:i+size])
		i += size
		n.groups[n.count] = group{size, total, i}
		n.count++
		for range gap {
			if r, width := utf8.DecodeRuneInString(text[i:]); strings.ContainsRune(separators, r) {
				i += width
			}
		}
	}
	return n
}

// startsWith reports whether the first groups of n have these sizes.
func (n *number) startsWith(sizes ...int) bool {
	return n.count >= len(sizes) && slices.EqualFunc(n.groups[:len(sizes)], sizes, func(g group, size int) bool { return g.size == size })
}

// endsInNumber reports whether text ends in a digit and one of the marks.
func endsInNumber(text, marks string) bool {
	n := len(text)
	return n >= 2 && isDigit(text[n-2]) && strings.IndexByte(marks, text[n-1]) >= 0
}

// continues reports whether text starts with a word, or with one of the marks and a digit.
func continues(text, marks string) bool {
	return startsWord(text) || len(text) >= 2 && strings.IndexByte(marks, text[0]) >= 0 && isDigit(text[1])
}

// card matches a payment card's number, in one piece or grouped as on a card.
func card(p place) int {
	if p.rest[0] < '2' || p.rest[0] > '6' || endsInNumber(p.before, ".") {
		return 0
	}
	n := readNumber(p.rest, spaces+dashes+".", 3)
	// The shortest match wins, since an expiry date or a security code may follow.
	for i, g := range n.groups[:n.count] {
		if i > 0 && (n.groups[0].size != 4 || n.groups[i-1].size < 4 || g.size > 6) {
			break
		}
		if isIssued(n.digits[:g.total]) && passesLuhn(n.digits[:g.total]) && !continues(p.rest[g.end:], ".") {
			return g.end
		}
	}
	return 0
}

// isIssued reports whether a card network has numbers of this start and length.
// That rules out timestamps and most other long numbers.
func isIssued(number []byte) bool {
	n := len(number)
	if n < 13 {
		return false
	}
	switch start := string(number[:2]); {
	case start == "34" || start == "37":
		return n == 15
	case start == "30" || start == "36" || start == "38" || start == "39":
		return n == 14 || n == 16
	case start[0] == '4':
		return n == 13 || n == 16 || n == 19
	case start == "35" || start == "50" || start >= "56":
		return n >= 16
	default:
		return n == 16 && (start >= "22" && start <= "27" || start >= "51")
	}
}

func passesLuhn(number []byte) bool {
	sum := 0
	for i, c := range number {
		d := int(c - '0')
		if (len(number)-i)%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return sum%10 == 0
}

// ibanLengths has the countries whose IBANs have each length.
var ibanLengths = [...]string{
	15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
	22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
	25: "LY PT ST", 26: "IR IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
	29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
}

// iban matches an account number that has its country's length and passes the check of ISO 13616.
func iban(p place) int {
	text := p.rest
	if len(text) < 15 || !isLetter(text[0]) || !isLetter(text[1]) || !isDigit(text[2]) || !isDigit(text[3]) {
		return 0
	}
	country := strings.ToUpper(text[:2])
	length := slices.IndexFunc(ibanLengths[:], func(countries string) bool { return strings.Contains(countries, country) })
	end, remainder := 4, 0
	for range length - 4 {
		if r, width := utf8.DecodeRuneInString(text[end:]); strings.ContainsRune(spaces+dashes, r) {
			end += width
		}
		if end == len(text) || !isDigit(text[end]) && !isLetter(text[end]) {
			return 0
		}
		remainder = mod97(remainder, text[end])
		end++
	}
	for i := range 4 {
		remainder = mod97(remainder, text[i])
	}
	if length < 0 || remainder != 1 || startsWord(text[end:]) {
		return 0
	}
	return end
}

// mod97 appends a digit, or a letter as 10 to 35, to a number of which only the remainder is kept.
func mod97(remainder int, c byte) int {
	if isDigit(c) {
		return (remainder*10 + int(c-'0')) % 97
	}
	return (remainder*100 + int(c&^0x20-'A') + 10) % 97
}
