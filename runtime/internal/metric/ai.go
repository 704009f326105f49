package metric

// The metrics of ai routers, model destinations, history and dedupe.
var (
	Deduped       = &Desc{Name: "deduped_total", Help: "Messages dropped as duplicates.", Labels: []string{"source"}}
	AIDecisions   = &Desc{Name: "ai_decisions_total", Help: "Messages that reached an ai router, by outcome.", Labels: []string{"route", "outcome"}}
	ModelFallback = &Desc{Name: "ai_model_fallback_total", Help: "Moves to the next model.", Labels: []string{"route", "from", "to", "reason"}}
	AITokens      = &Desc{Name: "ai_tokens_total", Help: "Input and output tokens.", Labels: []string{"route", "model"}}
	ModelTokens   = &Desc{Name: "model_tokens_total", Help: "Tokens of a model destination's answers.", Labels: []string{"destination", "type"}}
	AICost        = &Desc{Name: "ai_cost_total", Help: "Money spent by ai routers, by models.prices.", Labels: []string{"route", "model"}}
	ModelCost     = &Desc{Name: "model_cost_total", Help: "Money spent by model destinations, by models.prices.", Labels: []string{"destination", "model"}}
	HistoryReads  = &Desc{Name: "history_reads_total", Help: "Reads of a key's history.", Labels: []string{"route", "outcome"}}
	HistoryErrors = &Desc{Name: "history_errors_total", Help: "Failed reads and dropped writes of history.", Labels: []string{"op"}}
	Sticky        = &Desc{Name: "sticky_total", Help: "Messages tested for being a follow-up.", Labels: []string{"route", "outcome"}}
	Feedback      = &Desc{Name: "feedback_total", Help: "Corrections recorded.", Labels: []string{"route"}}
	AILatency     = &Desc{
		Name: "ai_latency_seconds", Help: "Time taken by one request to a model.", Labels: []string{"route", "model"},
		Buckets: []float64{.05, .1, .25, .5, 1, 2, 4, 8},
	}
	HistoryTurns = &Desc{
		Name: "history_turns", Help: "Past calls shown to the model.", Labels: []string{"route"},
		Buckets: []float64{0, 1, 2, 4, 8, 16, 32},
	}
)
