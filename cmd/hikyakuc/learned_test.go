package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

const learnedSpec = `version: 1
name: sorter
sources: [{ name: in, type: stdin }]
destinations:
  - { name: billing, type: stdout, format: body, body: 'billing {{index .attributes "ai.decision" "engine"}}' }
  - { name: shipping, type: stdout, format: body, body: shipping }
  - { name: desk, type: stdout, format: body, body: desk }
server: { admin: { disabled: true } }
routes:
  - name: triage
    from: [in]
    filter: msg.json.open
    router:
      type: learned
      text: "{{.json.ticket.body}}"
      weights: triage.weights
      audit: "{{env.AUDIT:-0}}"
      fallback:
        - { type: rules, rules: [{ when: has(msg.json.vip), to: [desk] }] }
        - { type: static, to: [desk] }
`

// tickets returns a CSV file as a European Excel saves it.
func tickets() string {
	text := "\ufeffText;To\r\n"
	for opening := range strings.SplitSeq("Hello|Please help|Urgent|Sorry|Good day|Hi there", "|") {
		for closing := range strings.SplitSeq("today|again|since Monday", "|") {
			text += fmt.Sprintf("%[1]s, my invoice is wrong %[2]s;billing\r\n%[1]s, I want a refund %[2]s;billing\r\n;\r\n"+
				"\"%[1]s;\nmy parcel is late %[2]s\";shipping\r\n%[1]s, the courier never came %[2]s;shipping\r\n", opening, closing)
		}
	}
	return text
}

func TestALearnedRouterFromTrainingToRelay(t *testing.T) {
	t.Parallel()
	p := newProject(t, learnedSpec)
	_, stderr := p.run(cli.ExitUsage, hikyakuc, "build")
	p.contains(stderr, "hikyaku.yaml:16:", "hikyakuc ai train --route triage")

	p.write("bad.jsonl", `{"text": "a", "to": "billing"}`+"\n\n"+`{"text": "b", "to": ["biling"]}`)
	_, stderr = p.run(cli.ExitUsage, hikyakuc, "ai", "train", "--cases", "bad.jsonl")
	p.contains(stderr, "bad.jsonl:3:", `"biling", which is no destination`)
	p.write("title.csv", "Tickets of May\ntext,to\na,billing\n")
	_, stderr = p.run(cli.ExitUsage, hikyakuc, "ai", "train", "--cases", "title.csv")
	p.contains(stderr, "title.csv:1:", "Tickets of May")

	p.write("tickets.csv", tickets())
	p.write("seen.yaml", `{"v":1,"msg_id":"1","route":"triage","state":"my own guess","router":"learned","decision":[{"candidate":"desk","chosen":true}]}`)
	stdout, stderr := p.run(0, hikyakuc, "ai", "train", "--cases", "tickets.csv", "--cases", "seen.yaml")
	p.contains(stdout+stderr, "from 72 distinct examples of 2 destinations", "left out 1 of 73")

	stdout, _ = p.run(0, hikyakuc, "build")
	p.contains(stdout, "none but the standard library")
	ticket := func(text, more string) string { return fmt.Sprintf(`{"open":true,"ticket":{"body":%q}%s}`, text, more) }
	p.delivers(ticket("I want a refund today", "")+"\n"+ticket("Will it snow?", "")+"\n"+`{"open":true}`, "billing learned\ndesk\ndesk", "./relay")
	p.env = []string{"AUDIT=1"} // the next router decides, and where it picks nothing, the learned decision stands
	p.delivers(ticket("I want a refund today", `,"vip":1`)+"\n"+ticket("I want a refund today", ""), "desk\nbilling learned", "./relay")
	p.env = nil

	stdout, _ = p.run(0, hikyakuc, "ai", "test", "--cases", "tickets.csv", "--sweep")
	p.contains(stdout, "72 of 72 correct", "learned  precision: 0.97")
	p.write("new.jsonl", `{"text": "Hello, my parcel is late today", "to": "shipping"}`)
	stdout, _ = p.run(0, hikyakuc, "ai", "test", "--cases", "new.jsonl", "--json")
	p.write("baseline.json", stdout)
	p.run(0, hikyakuc, "ai", "test", "--cases", "new.jsonl", "--baseline", "baseline.json")
	p.write("hikyaku.yaml", strings.Replace(learnedSpec, "audit:", "precision: 0.999\n      audit:", 1))
	stdout, stderr = p.run(cli.ExitNo, hikyakuc, "ai", "test", "--cases", "new.jsonl", "--baseline", "baseline.json")
	p.contains(stdout+stderr, "it decides nothing", "Right in the baseline, and wrong now\n  Hello, my parcel")

	p.run(0, hikyakuc, "generate", "-o", "out")
	p.run(0, hikyakuc, "generate", "-o", "out", "--check")
	p.write("hikyaku.yaml", strings.Replace(learnedSpec, "name: shipping", "name: parcels", 1))
	_, stderr = p.run(cli.ExitUsage, hikyakuc, "validate")
	p.contains(stderr, `triage.weights can pick "shipping"`)
}
