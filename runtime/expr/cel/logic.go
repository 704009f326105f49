package cel

// IsTrue reports whether v is the bool true.
func (v Value) IsTrue() bool { return v.json.Bool() }

// IsFalse reports whether v is the bool false.
func (v Value) IsFalse() bool { return v.kind() == kindBool && !v.json.Bool() }

// AsBool returns v if it is a bool, and otherwise an error.
func (v Value) AsBool() Value {
	if k := v.kind(); k != kindBool && k != kindError {
		return fail("expected a bool, got " + k.String())
	}
	return v
}

// Result returns v as the answer of a condition.
func (v Value) Result() (bool, error) {
	if v.kind() == kindBool {
		return v.json.Bool(), nil
	}
	return false, v.AsBool().Err()
}

// Not is !v.
func (v Value) Not() Value {
	if v.kind() == kindBool {
		return Bool(!v.json.Bool())
	}
	return v.AsBool()
}

// And is v && w: false if either is, even if the other is an error. Of two
// errors, a missing field wins: where that counts as false, it decides.
func (v Value) And(w Value) Value {
	if v.IsTrue() || w.IsFalse() || w.isMissing() && !v.isMissing() && !v.IsFalse() {
		v = w
	}
	return v.AsBool()
}

// Or is v || w: true if either is, even if the other is an error. Of two
// errors, a missing field loses: where that counts as false, it must not hide the other.
func (v Value) Or(w Value) Value {
	if v.IsFalse() || w.IsTrue() || v.isMissing() && !w.isMissing() && !w.IsFalse() {
		v = w
	}
	return v.AsBool()
}

// Verdict returns the result of a condition as a value.
func Verdict(holds bool, err error) Value {
	if err == nil {
		return Bool(holds)
	}
	if e, ok := err.(*missingKeyError); ok { //nolint:errorlint // it is never wrapped
		return missing(e.key)
	}
	return fail(err.Error())
}

// AsText returns the text of a string.
func (v Value) AsText() (string, bool) {
	if !v.isString() {
		return "", false
	}
	return v.text(), true
}

// AsNumber returns the double nearest to a number of any type.
func (v Value) AsNumber() (float64, bool) {
	if !v.isNumber() {
		return 0, false
	}
	return v.float(), true
}

// Parts evaluates a long chain of || or, if decider is false, of &&, which is given in stretches.
//
//go:noinline
func Parts(decider bool, stretches ...func() (bool, error)) (bool, error) {
	result := Bool(!decider)
	for _, stretch := range stretches {
		switch holds, err := stretch(); {
		case err == nil && holds == decider:
			return decider, nil
		case decider:
			result = result.Or(Verdict(holds, err))
		default:
			result = result.And(Verdict(holds, err))
		}
	}
	return result.Result()
}
