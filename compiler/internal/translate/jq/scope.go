package jq

// A scope gives names their meaning in the generated code. The nil scope is empty.
type scope struct {
	outer *scope
	key   scopeKey
	meaning
}

// A scopeKey has one field set.
type scopeKey struct {
	variable  *variable
	function  *function
	parameter *parameter
	node      node // a label or loop
}

type meaning struct {
	operand operand // of a variable
	local   *local  // of a label, or of a function or parameter that is not inlined
	follow  *local  // of its form that follows paths, if there is one
	inline  node    // an argument to write in place of its parameter
	scope   *scope  // of that argument, or of a function's body
	again   sink    // of a loop
}

func (s *scope) with(key scopeKey, m meaning) *scope { return &scope{s, key, m} }

func (s *scope) bind(v *variable, o operand) *scope {
	return s.with(scopeKey{variable: v}, meaning{operand: o.plain()})
}

func (s *scope) find(key scopeKey) meaning {
	for s.key != key {
		s = s.outer
	}
	return s.meaning
}
