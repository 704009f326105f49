package translatetest

import (
	"testing"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

func TestProgramRunsAFunctionWithPathsAndReferences(t *testing.T) {
	p := Program{Values: map[string]string{"WANT": "yes"}}
	req := p.Request("{{ env.WANT }}")
	refs := translate.Distinct(translate.Uses(req.Text))
	fn := translate.Declare(req.Func, translate.ConditionSignature(), refs, nil, []jen.Code{
		jen.List(jen.Id("v"), jen.Id("_")).Op(":=").Add(req.Unit.Doc()).Dot("At").Call(req.Unit.Path("a", "type")),
		jen.Return(jen.Id("v").Dot("Text").Call().Op("==").Id(refs[0].Ident()), jen.Nil()),
	})
	p.Add(req, translate.Result{Func: fn, Refs: refs}, message.New([]byte(`{"a":{"type":"yes"}}`)), message.New(nil))
	if got := p.Run(t); len(got) != 2 || string(got[0].Output) != "true" || string(got[1].Output) != "false" {
		t.Errorf("got %+v", got)
	}
}
