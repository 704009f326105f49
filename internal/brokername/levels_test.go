package brokername

import (
	"strings"
	"testing"
)

func TestATopicHasAtMost200Levels(t *testing.T) {
	deepest := strings.Repeat("a/", 199) + "a"
	if err := MQTTTopic(deepest); err != nil {
		t.Errorf("a topic of 200 levels %v", err)
	}
	if MQTTTopic(deepest+"/a") == nil {
		t.Error("a topic of 201 levels is taken")
	}
}
