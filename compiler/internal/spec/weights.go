package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/internal/classifier"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Weights are the file of a learned router.
type Weights struct {
	File  []byte
	Model *classifier.Model
}

// WeightsPath returns where the weights of a learned router are, or "".
func (s *Spec) WeightsPath(r *settings.Router) string {
	if o := s.Of(&r.Weights); r.Type == "learned" && r.Weights != "" {
		return Beside(o.At.File, o.Text)
	}
	return ""
}

// ReadWeights fills in s.Weights. Each destination in a file then counts as named by its key.
func (s *Spec) ReadWeights(diags *diag.List) {
	s.Weights = map[*settings.Router]Weights{}
	for _, route := range s.Routes {
		for _, r := range route.Router.Chain() {
			path := s.WeightsPath(r)
			if path == "" {
				continue
			}
			o := s.Of(&r.Weights)
			w, err := readWeights(path)
			if err != nil {
				o.Errorf(diags, "weights: %v", err).Helpf("run hikyakuc ai train --route %s --cases FILE", route.Name)
				continue
			}
			s.Weights[r] = w
			for i, label := range w.Model.Labels {
				if s.Destination(label) == nil {
					o.Errorf(diags, "%s can pick %q, which is no destination", o.Text, label).Helpf("declare it, or run hikyakuc ai train again")
					continue
				}
				pick := *o
				pick.Field = &w.Model.Labels[i]
				pick.Text = label
				pick.Key.Is = "destination"
				pick.Parent = o
				pick.Children = nil
				pick.Path = fmt.Sprintf("%s[%d]", o.Path, i)
				pick.Key.Name = "a destination of weights"
				s.Origins, o.Children = append(s.Origins, &pick), append(o.Children, &pick)
			}
		}
	}
}

func readWeights(path string) (w Weights, err error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return w, missingFile(path)
	case err != nil:
		return w, err
	case !info.Mode().IsRegular() || info.Size() > classifier.MaxFileBytes:
		return w, fmt.Errorf("%s is not a file of weights", path)
	}
	if w.File, err = os.ReadFile(path); err != nil {
		return w, err
	}
	if w.Model, err = classifier.Parse(w.File); err != nil {
		return w, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}
