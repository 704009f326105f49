// Package protoset reads protobuf descriptors, and turns messages of their types into JSON and back.
package protoset

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Relay is the service that every listener has.
const Relay = "hikyaku.relay.v1.Relay"

const relayFile = `
name: "hikyaku/relay/v1/relay.proto" package: "hikyaku.relay.v1" syntax: "proto3"
message_type {
  name: "Message"
  field { name: "id" number: 1 type: TYPE_STRING }
  field { name: "subject" number: 2 type: TYPE_STRING }
  field { name: "headers" number: 3 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".hikyaku.relay.v1.Message.HeadersEntry" }
  field { name: "content_type" number: 4 type: TYPE_STRING }
  field { name: "body" number: 5 type: TYPE_BYTES }
  nested_type {
    name: "HeadersEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING }
    field { name: "value" number: 2 type: TYPE_STRING }
  }
}
message_type {
  name: "SendReply"
  field { name: "id" number: 1 type: TYPE_STRING }
  field { name: "status" number: 2 type: TYPE_STRING }
}
service { name: "Relay" method { name: "Send" input_type: ".hikyaku.relay.v1.Message" output_type: ".hikyaku.relay.v1.SendReply" } }
`

// A Set is files that have all their imports. It is safe for concurrent use.
type Set struct {
	*protoregistry.Files
	Types *dynamicpb.Types
}

// Parse reads a FileDescriptorSet, which may be empty, and adds [Relay] to it.
func Parse(data []byte) (*Set, error) {
	set := new(descriptorpb.FileDescriptorSet)
	if proto.Unmarshal(data, set) != nil {
		return nil, errors.New("it is not a FileDescriptorSet; make one with protoc --descriptor_set_out --include_imports")
	}
	if !slices.ContainsFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool { return f.GetPackage() == "hikyaku.relay.v1" }) {
		set.File = append(set.File, new(descriptorpb.FileDescriptorProto))
		if err := prototext.Unmarshal([]byte(relayFile), set.File[len(set.File)-1]); err != nil {
			return nil, err
		}
	}
	return New(set)
}

// New returns the files of set.
func New(set *descriptorpb.FileDescriptorSet) (*Set, error) {
	files, err := protodesc.NewFiles(set)
	if err != nil {
		return nil, fmt.Errorf("%w; was it made with --include_imports?", err)
	}
	return &Set{files, dynamicpb.NewTypes(files)}, nil
}

// Reserved reports whether a listener has a service of its own with the name.
func Reserved(service string) bool {
	return service == Relay || strings.HasPrefix(service, "grpc.health.") || strings.HasPrefix(service, "grpc.reflection.")
}

// Services returns the names of the services that are not reserved, sorted.
func (s *Set) Services() (names []string) {
	s.RangeFiles(func(f protoreflect.FileDescriptor) bool {
		for i := range f.Services().Len() {
			names = append(names, string(f.Services().Get(i).FullName()))
		}
		return true
	})
	return slices.DeleteFunc(slices.Sorted(slices.Values(names)), Reserved)
}

// Service returns nil if there is none with the name.
func (s *Set) Service(name string) protoreflect.ServiceDescriptor {
	found, _ := s.FindDescriptorByName(protoreflect.FullName(name)) // nil if there is none
	service, _ := found.(protoreflect.ServiceDescriptor)
	return service
}

// Split returns the parts of a method's full name.
func Split(full string) (service, method string, err error) {
	service, method, _ = strings.Cut(strings.TrimPrefix(full, "/"), "/")
	if !protoreflect.FullName(service).IsValid() || !protoreflect.Name(method).IsValid() {
		err = errors.New("method must be written as /package.Service/Method")
	}
	return service, method, err
}

// Method returns the method with a full name.
func (s *Set) Method(full string) (protoreflect.MethodDescriptor, error) {
	service, name, err := Split(full)
	if err != nil {
		return nil, err
	}
	if found := s.Service(service); found != nil && found.Methods().ByName(protoreflect.Name(name)) != nil {
		return found.Methods().ByName(protoreflect.Name(name)), nil
	}
	return nil, fmt.Errorf("there is no method %s", full)
}

// JSON returns m as compact JSON, with its unset fields.
func (s *Set) JSON(m proto.Message) ([]byte, error) {
	text, err := protojson.MarshalOptions{EmitUnpopulated: true, Resolver: s.Types}.Marshal(m)
	if err != nil {
		return nil, err
	}
	return value.AppendCompact(make([]byte, 0, len(text)), value.View(text)), nil
}

// Message returns the message of a type that body holds, as protobuf if contentType
// says so, and otherwise as JSON, whose unknown fields are ignored. An empty body is an empty message.
func (s *Set) Message(typ protoreflect.MessageDescriptor, body []byte, contentType string) (*dynamicpb.Message, error) {
	m := dynamicpb.NewMessage(typ)
	var err error
	if IsBinary(contentType) {
		err = proto.UnmarshalOptions{Resolver: s.Types}.Unmarshal(body, m)
	} else if body = bytes.TrimSpace(value.TrimBOM(body)); len(body) > 0 {
		err = protojson.UnmarshalOptions{DiscardUnknown: true, Resolver: s.Types}.Unmarshal(body, m)
	}
	if err != nil {
		return nil, fmt.Errorf("the body is not a %s: %w", typ.FullName(), err)
	}
	return m, nil
}

// IsBinary reports whether a content type is that of protobuf.
func IsBinary(contentType string) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	return mediaType == "application/protobuf" || mediaType == "application/x-protobuf"
}
