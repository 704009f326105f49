package cel

type matcher interface{ MatchString(string) bool }

// A Pattern is a compiled regular expression, or the reason why there is none.
type Pattern struct {
	matcher matcher
	failure Value
}

// Compile makes a pattern of source. compile is regexp.Compile.
func Compile[M matcher](source Value, compile func(string) (M, error)) Pattern {
	if !source.isString() {
		return Pattern{failure: source.AsString()}
	}
	m, err := compile(source.text())
	if err != nil {
		return Pattern{failure: fail("invalid regular expression")}
	}
	return Pattern{matcher: m}
}

// Matches is v.matches(pattern).
func (v Value) Matches(pattern Pattern) Value {
	switch {
	case !v.isString():
		return v.AsString()
	case pattern.matcher == nil:
		return pattern.failure
	}
	return Bool(pattern.matcher.MatchString(v.text()))
}
