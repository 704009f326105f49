package jq

import (
	"testing"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// countAllocations declares a Render that writes how often another allocates, or its error.
func countAllocations(name, render string) jen.Code {
	once := jen.List(jen.Id("_"), jen.Err()).Op("=").Id(render).Call(jen.Id("buf"), jen.Id("msg"))
	return translate.Declare(name, translate.RenderSignature(), nil, nil, []jen.Code{
		jen.Var().Err().Error(),
		jen.Id("buf").Op(":=").Make(jen.Index().Byte(), jen.Lit(0), jen.Lit(1024)),
		jen.Id("n").Op(":=").Qual("testing", "AllocsPerRun").Call(jen.Lit(100), jen.Func().Params().Block(once)),
		jen.Return(jen.Qual("fmt", "Append").Call(jen.Id("dst"), jen.Id("n")), jen.Err()),
	})
}

func TestAllocations(t *testing.T) {
	t.Parallel()
	const body = `{"id":"e1","type":"invoice.paid","data":{"amount":12,"customer":{"id":"c","email":"a@b"},
		"items":[{"sku":"a","price":2.5,"qty":2},{"sku":"b","price":3,"qty":1}]}}`
	cases := []struct{ program, want string }{
		{pipeProgram, "0"},
		{`[.data.items[] | .price * .qty] | add`, "0"},
		{`.data.items | map(select(.qty > 1 and (.sku | startswith("a"))) | {sku, n: (.n? // 0)})`, "0"},
		{`reduce .data.items[] as $item (0; . + $item.qty)`, "0"},
		{`any(.data.items[]; .qty == 1)`, "0"},
		{`"\(.id): \(.data.amount)"`, "1"},
		{`.data.paid = true`, "2"},
	}
	var p translatetest.Program
	for _, c := range cases {
		req, counter := p.Request(c.program), p.Request("")
		result := Translate(req)
		result.Decls = append(result.Decls, result.Func)
		result.Func = countAllocations(counter.Func, req.Func)
		p.Add(counter, result, message.New([]byte(body)))
	}
	for i, got := range p.Run(t) {
		if show(got) != cases[i].want {
			t.Errorf("%s: got %s allocations, want %s", cases[i].program, show(got), cases[i].want)
		}
	}
}
