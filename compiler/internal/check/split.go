package check

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/records"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const secretBeforeSplit = "a step that uses a secret cannot come before a split, since the parts would be stored with it"

// lastSplit returns the index of the last step that splits, or -1.
func lastSplit(steps []settings.Transform) int {
	for i, t := range slices.Backward(steps) {
		if t.Split != "" {
			return i
		}
	}
	return -1
}

// splitFormat checks a key csv that stands beside a split.
func (c *checker) splitFormat(o *spec.Origin, csv *settings.CSV) {
	if holder := o.Key.Holder; holder == reflect.TypeFor[settings.LineInput]() || holder == reflect.TypeFor[settings.Table]() { // beside format
		return
	}
	if i := slices.IndexFunc(o.Parent.Children, isSplitKey); i < 0 || o.Parent.Children[i].Text != string(settings.SplitCSV) {
		c.Refuse("needs split: csv", csv)
	}
	if _, err := records.Delimiter(csv.Delimiter); err != nil && c.Known(&csv.Delimiter) {
		c.Errorf(&csv.Delimiter, "delimiter %v", err)
	}
}

func isSplitKey(o *spec.Origin) bool { return o.Key.Name == "split" }

// readsField finds a field of the body in a template.
var readsField = regexp.MustCompile(`\.json\.\w+`)

// orderBeforeSplit reports an ordering key that names a field of a body which the route takes for a list of records.
func (c *checker) orderBeforeSplit(r *settings.Route) {
	if len(r.Transforms) == 0 {
		return
	}
	if split := r.Transforms[0].Split; split != settings.SplitCSV && !strings.HasPrefix(string(split), ".[]") {
		return
	}
	for i := range c.Sources {
		s := &c.Sources[i]
		if !slices.Contains(r.From, s.Name) || !s.Ordering.IsOn() || !c.Has(&s.Ordering.Key) {
			continue
		}
		if field := readsField.FindString(c.Of(&s.Ordering.Key).Text); field != "" {
			c.Warnf(&s.Ordering.Key, "the key is read before route %q splits the message, and a list has no %s", r.Name, field).
				Helpf("key by what the whole message has, such as {{.subject}}; its parts keep their order")
		}
	}
}

func (c *checker) splitRoute(r *settings.Route) {
	c.orderBeforeSplit(r)
	public := c.PublicSteps(r.Transforms)
	if i := lastSplit(r.Transforms); i >= public {
		c.Errorf(&r.Transforms[public], secretBeforeSplit).Helpf("move it below the split")
	}
	keepsHistory := slices.ContainsFunc(r.Router.Chain(), func(r *settings.Router) bool { return r.History != nil })
	for _, pick := range c.Picks(r) {
		switch d := c.Destination(pick.Text); {
		case d == nil || lastSplit(d.Transforms) < 0:
		case public < len(r.Transforms):
			c.Errorf(&r.Transforms[public], secretBeforeSplit).Helpf("move it to destination %s, below its split", d.Name)
			return
		case keepsHistory:
			pick.Errorf(c.Diags, "%s splits, so the route's history could not say what became of a message", d.Name).Helpf("move the split to the route")
		}
	}
}

func (c *checker) splitDestination(d *settings.Destination) {
	last := lastSplit(d.Transforms)
	switch public := c.PublicSteps(d.Transforms); {
	case last < 0:
	case last >= public:
		c.Errorf(&d.Transforms[public], secretBeforeSplit).Helpf("move it below the split")
	case c.fellBackTo[d.Name]:
		c.Errorf(&d.Transforms[last].Split, "a fallback cannot split, since it stands in for one delivery").Helpf("split in the route, or in the first destination of the chain")
	case d.Shadow || !d.IsRequired():
		c.Errorf(&d.Transforms[last].Split, "only a required destination can split, since a part that fails is dead-lettered").Helpf("split in a route of its own")
	}
}
