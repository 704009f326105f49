package scrub

import (
	"slices"
	"strings"
)

var (
	phoneCues = []string{"phone", "phones", "telephone", "tel", "mobile", "cell", "cellphone", "fax", "call", "whatsapp", "msisdn", "telefon", "téléphone", "teléfono"}
	// unspacedCues are of scripts in which words touch.
	unspacedCues = []string{"電話", "携帯", "电话", "手机", "手機", "전화", "휴대폰"}
	otherCues    = []string{"order", "invoice", "ticket", "ref", "reference", "tracking", "id", "sku", "isbn", "serial", "imei", "account", "case"}
)

// phone matches a number that has a country code, is grouped like a national one, or follows a word such as "phone".
func phone(p place) int {
	if c := p.rest[0]; c != '+' && c != '(' && !isDigit(c) || endsInNumber(p.before, ".-:/") {
		return 0
	}
	text, bracket := strings.CutPrefix(p.rest, "(")
	text, plus := strings.CutPrefix(text, "+")
	n := readNumber(text, spaces+dashes+"./()", 3)
	if !plus && n.isDate() {
		return 0
	}
	for i, g := range slices.Backward(n.groups[:n.count]) {
		written, after := text[:g.end], text[g.end:]
		if g.total < 7 || g.total > 15 || continues(after, ".-:/") && !strings.HasPrefix(after, "x") { // x starts an extension
			continue
		}
		if isAmount := strings.Count(written, ".") == 1 && (g.size <= 2 || !plus && i == 1); isAmount {
			return 0
		}
		if bracket && !strings.Contains(written, ")") {
			return 0 // the bracket is the sentence's
		}
		international := plus && g.total >= 8 && n.digits[0] != '0'
		if international || !plus && isLocal(p, &n, i+1) {
			return len(p.rest) - len(after)
		}
	}
	return 0
}

// isLocal reports whether the first count groups of n, which have no plus sign, are a phone number.
func isLocal(p place, n *number, count int) bool {
	total, first := n.groups[count-1].total, n.digits[0]
	var shaped bool
	switch {
	case count == 1 || n.startsWith(5, 4): // a bare number, or a ZIP code
	case first == '0' && n.digits[1] == '0':
		shaped = total >= 11 && n.digits[2] != '0' && !endsInNumber(p.before, " ")
	case first == '0':
		shaped = total >= 10 && total <= 12 && n.groups[0].size >= 2 && n.groups[0].size <= 5 && !endsInNumber(p.before, " ")
	case first == '1' && count == 4:
		shaped = n.startsWith(1, 3, 3, 4)
	default:
		shaped = count == 3 && n.startsWith(3, 3, 4)
	}
	if strings.HasSuffix(p.before, "#") || strings.HasSuffix(p.before, "-") {
		shaped = shaped && p.follows(3, phoneCues...)
	}
	near := p.before[max(0, len(p.before)-24):]
	cued := slices.ContainsFunc(unspacedCues, func(cue string) bool { return strings.Contains(near, cue) }) || strings.Contains(strings.ToLower(near), "my number")
	if !shaped && !cued && !p.follows(4, phoneCues...) {
		return false
	}
	if p.follows(1, "number", "no", "nr") {
		return !p.follows(2, otherCues...)
	}
	return !p.follows(1, otherCues...)
}

// isDate reports whether n starts as 2026-01-31 or 31.01.2026 does.
func (n *number) isDate() bool {
	isYear := func(at int) bool { return string(n.digits[at:at+2]) == "19" || string(n.digits[at:at+2]) == "20" }
	return n.startsWith(4, 2, 2) && isYear(0) || n.startsWith(2, 2, 4) && isYear(4)
}
