package plan

import (
	"path/filepath"
	"reflect"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/protoset"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// grpcKeys returns the parts that a grpc driver has. All are nil for any other.
func grpcKeys(keys settings.Driver) (*settings.Descriptors, *settings.GRPCMethod) {
	switch keys := keys.(type) {
	case *settings.GRPCListen:
		return &keys.Descriptors, nil
	case *settings.GRPCSubscribe:
		return &keys.Descriptors, &keys.GRPCMethod
	case *settings.GRPC:
		return &keys.Descriptors, &keys.GRPCMethod
	}
	return nil, nil
}

// readDescriptors reads the file that o names, and checks the keys beside o against it.
func (p *planner) readDescriptors(o *spec.Origin) []byte {
	keys := reflect.Indirect(reflect.ValueOf(o.Parent.Field).Elem()).FieldByName("Driver").Interface().(settings.Driver)
	data, _, err := findFile(o.Text, filepath.Dir(o.At.File.Name), ".")
	var set *protoset.Set
	if err == nil {
		set, err = protoset.Parse(data)
	}
	if err != nil {
		o.Errorf(p.diags, "descriptor_set: %v", err)
		return nil
	}
	d, method := grpcKeys(keys)
	p.descriptors[d] = data
	if method != nil {
		p.checkMethod(set, method, keys)
		return data
	}
	services := keys.(*settings.GRPCListen).Services
	for i, name := range services {
		if protoset.Reserved(name) {
			p.Spec.Of(&services[i]).Errorf(p.diags, "%s is the listener's own", name)
		} else if set.Service(name) == nil {
			p.Spec.Of(&services[i]).Errorf(p.diags, "descriptor_set has no service %q", name).Help = diag.DidYouMean(name, set.Services())
		}
	}
	return data
}

func (p *planner) checkMethod(set *protoset.Set, m *settings.GRPCMethod, keys settings.Driver) {
	o := p.Spec.Of(&m.Method)
	if _, _, err := protoset.Split(m.Method); err != nil || o.Uses != nil { // reported, or not known yet
		return
	}
	method, err := set.Method(m.Method)
	subscriber, subscribes := keys.(*settings.GRPCSubscribe)
	switch {
	case err != nil:
		o.Errorf(p.diags, "descriptor_set has no method %s", m.Method).Helpf("its services are %s", strings.Join(set.Services(), ", "))
	case !subscribes:
	case !method.IsStreamingServer():
		o.Errorf(p.diags, "%s does not stream its responses", m.Method)
	default:
		if _, err := set.Message(method.Input(), []byte(subscriber.Body), ""); err != nil && p.Spec.Of(&subscriber.Body).Uses == nil {
			p.Spec.Of(&subscriber.Body).Errorf(p.diags, "body is not a %s in JSON", method.Input().FullName())
		}
	}
}
