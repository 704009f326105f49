// Package prototest describes a service with a method of each shape.
package prototest

import (
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

const shop = `file {
  name: "shop.proto" package: "shop" syntax: "proto3"
  message_type {
    name: "Order"
    field { name: "order_id" number: 1 type: TYPE_STRING }
    field { name: "total" number: 2 type: TYPE_INT32 }
  }
  service {
    name: "Orders"
    method { name: "One" input_type: ".shop.Order" output_type: ".shop.Order" }
    method { name: "Upload" input_type: ".shop.Order" output_type: ".shop.Order" client_streaming: true }
    method { name: "Watch" input_type: ".shop.Order" output_type: ".shop.Order" server_streaming: true }
    method { name: "Chat" input_type: ".shop.Order" output_type: ".shop.Order" client_streaming: true server_streaming: true }
  }
  service { name: "Other" }
}`

// Shop returns the FileDescriptorSet of shop.Orders and shop.Other.
func Shop(t testing.TB) string {
	set := new(descriptorpb.FileDescriptorSet)
	err := prototext.Unmarshal([]byte(shop), set)
	data, err2 := proto.Marshal(set)
	if err != nil || err2 != nil {
		t.Fatal(err, err2)
	}
	return string(data)
}
