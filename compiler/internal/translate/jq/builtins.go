package jq

import (
	"math"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const timefmtPackage = "github.com/itchyny/timefmt-go"

// methods are the builtins that are one method of jq.Run, which takes the input and the arguments.
var methods = map[string]struct {
	name  string
	shape shape
}{
	"length/0": {"Length", fallible}, "utf8bytelength/0": {"ByteLength", fallible}, "type/0": {"Type", total},
	"keys/0": {"Keys", fallible}, "has/1": {"Has", fallible}, "add/0": {"AddAll", fallible},
	"to_entries/0": {"ToEntries", fallible}, "from_entries/0": {"FromEntries", fallible},
	"reverse/0": {"Reverse", fallible}, "flatten/1": {"Flatten", fallible}, "transpose/0": {"Transpose", fallible},
	"combinations/0": {"Combinations", yielding}, "tostream/0": {"ToStream", yielding},
	"setpath/2": {"SetPath", fallible}, "delpaths/1": {"DelPaths", fallible},

	"contains/1": {"Contains", fallible}, "inside/1": {"Inside", fallible}, "bsearch/1": {"Bsearch", fallible},
	"indices/1": {"Indices", fallible}, "index/1": {"FirstIndex", fallible}, "rindex/1": {"LastIndex", fallible},
	"sort/0": {"Sort", fallible}, "unique/0": {"Unique", fallible}, "min/0": {"Min", fallible}, "max/0": {"Max", fallible},

	"toboolean/0": {"ToBoolean", fallible}, "tonumber/0": {"ToNumber", fallible}, "tostring/0": {"ToString", total},
	"tojson/0": {"ToJSON", total}, "fromjson/0": {"FromJSON", fallible},
	"isnan/0": {"IsNaN", predicate}, "isinfinite/0": {"IsInfinite", predicate},
	"isfinite/0": {"IsFinite", predicate}, "isnormal/0": {"IsNormal", predicate}, "mktime/0": {"MakeTime", fallible},
	"frexp/0": {"Frexp", fallible}, "modf/0": {"Modf", fallible},

	"startswith/1": {"StartsWith", fallible}, "endswith/1": {"EndsWith", fallible},
	"ltrimstr/1": {"TrimPrefix", fallible}, "rtrimstr/1": {"TrimSuffix", fallible}, "trimstr/1": {"TrimAffix", fallible},
	"trim/0": {"Trim", fallible}, "ltrim/0": {"TrimLeft", fallible}, "rtrim/0": {"TrimRight", fallible},
	"ascii_downcase/0": {"Downcase", fallible}, "ascii_upcase/0": {"Upcase", fallible},
	"explode/0": {"Explode", fallible}, "implode/0": {"Implode", fallible}, "split/1": {"Split", fallible}, "join/1": {"Join", fallible},

	"format/1": {"Format", fallible}, "_tohtml/0": {"HTML", total}, "_touri/0": {"URI", total}, "_tourid/0": {"DecodeURI", fallible},
	"_tocsv/0": {"CSV", fallible}, "_totsv/0": {"TSV", fallible}, "_tosh/0": {"Shell", fallible},
	"_tobase64/0": {"Base64", total}, "_tobase64d/0": {"DecodeBase64", fallible},
}

// keyed are the builtins whose method takes the array and the key of each item.
var keyed = map[string]string{
	"sort_by/1": "SortBy", "group_by/1": "GroupBy", "unique_by/1": "UniqueBy", "min_by/1": "MinBy", "max_by/1": "MaxBy",
}

// selectors are the builtins that keep values of some kinds.
var selectors = map[string][]value.Kind{
	"nulls/0": {value.KindNull}, "booleans/0": {value.KindBool}, "numbers/0": {value.KindNumber}, "strings/0": {value.KindString},
	"arrays/0": {value.KindArray}, "objects/0": {value.KindObject}, "iterables/0": {value.KindArray, value.KindObject},
}

// mathFunctions gives the function of package math, or with "jq.", of the runtime.
var mathFunctions = map[string]string{
	"floor/0": "Floor", "ceil/0": "Ceil", "round/0": "Round", "trunc/0": "Trunc", "rint/0": "RoundToEven", "nearbyint/0": "RoundToEven",
	"fabs/0": "Abs", "sqrt/0": "Sqrt", "cbrt/0": "Cbrt", "significand/0": "jq.Significand",
	"exp/0": "Exp", "exp2/0": "Exp2", "exp10/0": "jq.Exp10", "expm1/0": "Expm1",
	"log/0": "Log", "log2/0": "Log2", "log10/0": "Log10", "log1p/0": "Log1p", "logb/0": "Logb",
	"sin/0": "Sin", "cos/0": "Cos", "tan/0": "Tan", "asin/0": "Asin", "acos/0": "Acos", "atan/0": "Atan",
	"sinh/0": "Sinh", "cosh/0": "Cosh", "tanh/0": "Tanh", "asinh/0": "Asinh", "acosh/0": "Acosh", "atanh/0": "Atanh",
	"gamma/0": "Gamma", "tgamma/0": "Gamma", "lgamma/0": "jq.Lgamma", "erf/0": "Erf", "erfc/0": "Erfc",
	"j0/0": "J0", "j1/0": "J1", "y0/0": "Y0", "y1/0": "Y1",
	"pow/2": "Pow", "atan2/2": "Atan2", "hypot/2": "Hypot", "copysign/2": "Copysign", "fdim/2": "Dim",
	"fmod/2": "Mod", "remainder/2": "Remainder", "drem/2": "jq.Drem", "fmin/2": "jq.Fmin", "fmax/2": "jq.Fmax",
	"nextafter/2": "Nextafter", "nexttoward/2": "Nextafter", "ldexp/2": "jq.Ldexp", "scalb/2": "jq.Ldexp", "scalbln/2": "jq.Ldexp",
}

// builtin returns the node for a builtin, or nil if it has no translation.
func (l *lowerer) builtin(key string, args []node) node {
	name, _, _ := strings.Cut(key, "/")
	if m, ok := methods[key]; ok {
		return method(m.name, m.shape, append([]node{dot}, args...)...)
	}
	if m, ok := keyed[key]; ok {
		return method(m, fallible, dot, mapped(&collect{body: args[0]}))
	}
	if kinds, ok := selectors[key]; ok {
		return keep(isKind(kinds...))
	}
	if f, ok := mathFunctions[key]; ok {
		code := jen.Qual("math", f)
		if ours, ok := strings.CutPrefix(f, "jq."); ok {
			code = rt(ours)
		}
		if len(args) == 0 {
			return method("Math", fallible, dot).with(jen.Lit(name), code)
		}
		return method("Math2", fallible, args...).with(jen.Lit(name), code)
	}
	for _, group := range []func(string, []node) node{valueBuiltin, pathBuiltin, timeBuiltin, l.controlBuiltin, l.regexpBuiltin} {
		if n := group(key, args); n != nil {
			return n
		}
	}
	return nil
}

func (n *native) with(fixed ...jen.Code) node {
	n.fixed = fixed
	return n
}

func mapped(f node) node              { return &collect{body: chain(each, f)} }
func isKind(kinds ...value.Kind) node { return &ofKind{kinds: kinds} }
func refuse(message string) node      { return &raise{value: text(message)} }

func relate(left node, operator string, right node) node {
	return &compare{operator: operator, left: left, right: right}
}

func valueBuiltin(key string, args []node) node {
	switch key {
	case "nan/0":
		return constant(value.Float(math.NaN()))
	case "infinite/0":
		return constant(value.Float(math.Inf(1)))
	case "not/0":
		return &not{operand: dot}
	case "abs/0":
		return when(relate(dot, "<", number(0)), method("Negate", fallible, dot), dot)
	case "fma/3":
		return method("FMA", fallible, args...)
	case "values/0":
		return when(isKind(value.KindNull), nothing, dot)
	case "scalars/0":
		return when(isKind(value.KindArray, value.KindObject), nothing, dot)
	case "finites/0":
		return keep(method("IsFinite", predicate, dot))
	case "normals/0":
		return keep(method("IsNormal", predicate, dot))
	case "in/1":
		return method("Has", fallible, args[0], dot)
	case "map/1":
		return mapped(args[0])
	case "add/1":
		return &sum{body: args[0]}
	case "flatten/0":
		return method("Flatten", fallible, dot, number(math.MaxInt32))
	case "with_entries/1":
		return chain(method("ToEntries", fallible, dot), mapped(args[0]), method("FromEntries", fallible, dot))
	case "range/1":
		return method("Range", yielding, number(0), args[0], number(1))
	case "range/2", "range/3":
		args = append(args, number(1))
		return let("from", args[0], func(from node) node {
			return let("to", args[1], func(to node) node { return method("Range", yielding, from, to, args[2]) })
		})
	case "INDEX/1":
		return valueBuiltin("INDEX/2", []node{each, args[0]})
	case "INDEX/2":
		row := &read{variable: &variable{"row"}}
		return &fold{
			pattern: pattern{bindings: []binding{{args[0], row.variable}}},
			start:   constant(value.Object(nil)),
			update:  &assign{target: member(dot, chain(row, args[1], method("ToString", total, dot))), value: row},
		}
	case "JOIN/2", "JOIN/3", "JOIN/4":
		return let("table", args[0], func(table node) node {
			if len(args) == 2 {
				return mapped(&collect{body: both(dot, member(table, args[1]))})
			}
			return chain(args[1], &collect{body: both(dot, member(table, args[2]))}, append(args, dot)[3])
		})
	}
	return nil
}

func descend(step node) node {
	return repeatedly(func(again node) node { return both(dot, chain(step, again)) }, step)
}

func pathBuiltin(key string, args []node) node {
	everything := func() node { return descend(&iterate{optional: true}) }
	switch key {
	case "first/0":
		return member(dot, number(0))
	case "last/0":
		return member(dot, number(-1))
	case "nth/1":
		return member(dot, args[0])
	case "recurse/0":
		return everything()
	case "recurse/1":
		return descend(args[0])
	case "recurse/2":
		return descend(chain(args[0], keep(args[1])))
	case "path/1":
		return &pathOf{body: args[0]}
	case "getpath/1":
		return &getPath{path: args[0]}
	case "del/1":
		return method("DelPaths", fallible, dot, &collect{body: &pathOf{body: args[0]}})
	case "paths/0":
		return &pathOf{body: chain(&iterate{optional: true}, everything())}
	case "paths/1":
		return chain(&pathOf{body: chain(everything(), keep(args[0]))}, keep(relate(dot, "!=", constant(value.Array(nil)))))
	case "pick/1":
		at := &read{variable: &variable{"path"}}
		return let("whole", dot, func(whole node) node {
			return &fold{
				pattern: pattern{bindings: []binding{{&pathOf{body: args[0]}, at.variable}}},
				start:   null,
				update:  method("SetPath", fallible, dot, at, method("GetPath", fallible, whole, at)),
			}
		})
	case "fromstream/1":
		event := &read{variable: &variable{"event"}}
		return &fold{
			pattern: pattern{bindings: []binding{{args[0], event.variable}}},
			start:   null,
			update:  method("TakeEvent", fallible, dot, event),
			extract: when(member(dot, text("e")), member(dot, text("v")), nothing),
		}
	case "truncate_stream/1":
		at := member(dot, number(0))
		return let("depth", dot, func(depth node) node {
			deeper := relate(method("Length", fallible, at), ">", depth)
			return chain(null, args[0], keep(deeper), &modify{target: at, update: &slice{target: dot, from: depth, to: null}})
		})
	}
	return nil
}

func timeBuiltin(key string, args []node) node {
	utc, local := jen.Qual("time", "UTC"), jen.Qual("time", "Local")
	format := jen.Qual(timefmtPackage, "Format")
	switch key {
	case "now/0":
		return method("Now", total)
	case "gmtime/0":
		return method("BreakTime", fallible, dot).with(jen.Lit("gmtime"), utc)
	case "localtime/0":
		return method("BreakTime", fallible, dot).with(jen.Lit("localtime"), local)
	case "strftime/1":
		return method("FormatTime", fallible, dot, args[0]).with(jen.Lit("strftime"), utc, format)
	case "strflocaltime/1":
		return method("FormatTime", fallible, dot, args[0]).with(jen.Lit("strflocaltime"), local, format)
	case "strptime/1":
		return method("ParseTime", fallible, dot, args[0]).with(jen.Qual(timefmtPackage, "Parse"))
	case "todate/0", "todateiso8601/0":
		return timeBuiltin("strftime/1", []node{text("%Y-%m-%dT%H:%M:%SZ")})
	case "fromdate/0", "fromdateiso8601/0":
		return chain(timeBuiltin("strptime/1", []node{text("%Y-%m-%dT%H:%M:%S%z")}), method("MakeTime", fallible, dot))
	}
	return nil
}
