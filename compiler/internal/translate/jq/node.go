package jq

import (
	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A node is a filter: given an input, it yields outputs.
type node interface{ isNode() }

type filter struct{ _ byte } // not empty, so that each node has its own address

func (*filter) isNode() {}

// Names, once resolved, are known by their address.
type (
	variable struct{ name string }

	parameter struct {
		name     string
		variable *variable // if it is written $name
		called   bool
		followed bool // it is called where a path is expected, and is not inlined
	}

	function struct {
		name      string
		params    []*parameter
		body      node
		byValue   bool // no parameter is called as a filter
		recursive bool
		single    bool // it yields exactly one output
		open      bool // its body is being lowered
	}
)

// A binding gives a variable each output of source.
type binding struct {
	source   node
	variable *variable
}

// A pattern is what stands before and after "as".
type pattern struct {
	bindings     []binding
	alternatives [][]binding // of ?//, tried after bindings
	variables    []*variable // all that the alternatives bind
}

// Nodes that can also follow paths.
type (
	identity struct{ filter }
	empty    struct{ filter }
	pipe     struct {
		filter
		left, right node
	}
	comma struct {
		filter
		items []node
	}
	field struct {
		filter
		target node
		keys   []string
	}
	index struct {
		filter
		target, key node
	}
	slice struct {
		filter
		target, from, to node
	}
	getPath struct {
		filter
		path node
	}
	iterate struct {
		filter
		optional bool
	}
	branch struct {
		filter
		condition, then, otherwise node
	}
	alternative struct {
		filter
		left, right node
	}
	try struct {
		filter
		body, handler node // the handler may be nil
	}
	raise struct {
		filter
		value node
	}
	bind struct {
		filter
		pattern
		body node
	}
	label struct {
		filter
		name string
		body node
	}
	leave struct {
		filter
		label *label
	}
	first struct {
		filter
		body node
	}
	// countdown is limit, which leaves stop at zero, or without stop, skip.
	countdown struct {
		filter
		from, body node
		stop       *label
	}
	// A loop runs body, which ends in again to go round. It needs no stack if
	// none of feeds, the nodes that lead there, yields many outputs.
	loop struct {
		filter
		body  node
		feeds []node
	}
	again struct {
		filter
		loop *loop
	}
	define struct {
		filter
		function *function
		rest     node
	}
	call struct {
		filter
		function *function
		args     []node
	}
	callParameter struct {
		filter
		parameter *parameter
	}
)

// Nodes that only make values.
type (
	literal struct {
		filter
		value value.Value
	}
	read struct {
		filter
		variable *variable
	}
	collect struct {
		filter
		body node
	}
	// sum is [body] | add.
	sum struct {
		filter
		body node
	}
	last struct {
		filter
		body node
	}
	object struct {
		filter
		keys, values []node
	}
	compare struct {
		filter
		operator    string
		left, right node
	}
	// logic is "and", or else "or".
	logic struct {
		filter
		and         bool
		left, right node
	}
	not struct {
		filter
		operand node
	}
	ofKind struct {
		filter
		kinds []value.Kind
	}
	// A fold is reduce, or with extract, foreach.
	fold struct {
		filter
		pattern
		start, update, extract node
	}
	pathOf struct {
		filter
		body node
	}
	// assign puts the one output of value at each path of target, or at path.
	assign struct {
		filter
		target, value node
		path          []value.Value // if target is constant, which gojq does not follow first
	}
	modify struct {
		filter
		target, update node
	}
	// A native calls a method of jq.Run with each combination of its operands'
	// outputs. The last operand varies slowest.
	native struct {
		filter
		method   string
		shape    shape
		fixed    []jen.Code // arguments before the operands
		operands []node
		closure  node // an argument after them, passed as a jq.Filter
		regexp   bool // the first argument is a *jq.Patterns
	}
)

// A shape is how a method of jq.Run gives its result.
type shape uint8

const (
	fallible  shape = iota // a value and an error
	total                  // a value
	predicate              // a bool
	yielding               // to a jq.Yield, with an error
)

var (
	dot     node = &identity{}
	nothing node = &empty{}
	each    node = &iterate{}
	null         = constant(value.Null)
	yes          = constant(value.Bool(true))
	no           = constant(value.Bool(false))
)
