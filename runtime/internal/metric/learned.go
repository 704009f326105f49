package metric

// The metrics of learned routers.
var (
	LearnedDecisions = &Desc{Name: "learned_decisions_total", Help: "Messages that reached a learned router, by outcome.", Labels: []string{"route", "outcome"}}
	LearnedAudits    = &Desc{Name: "learned_audits_total", Help: "Sure decisions that the next router made too, by whether it agreed.", Labels: []string{"route", "outcome"}}
)
