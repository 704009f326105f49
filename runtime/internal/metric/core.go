package metric

// The metrics of intake.
var (
	Received     = &Desc{Name: "messages_received_total", Help: "Messages taken in.", Labels: []string{"source"}}
	Rejected     = &Desc{Name: "messages_rejected_total", Help: "Input that could not become a message.", Labels: []string{"source", "reason"}}
	Acked        = &Desc{Name: "messages_acked_total", Help: "Messages finished, by outcome.", Labels: []string{"source", "status"}}
	Unrouted     = &Desc{Name: "unrouted_total", Help: "Messages of a source that no route lists.", Labels: []string{"source"}}
	Backpressure = &Desc{Name: "backpressure_total", Help: "Times that a full buffer refused or paused a source.", Labels: []string{"source"}}
	QueueDepth   = &Desc{Name: "queue_depth", Help: "Messages in the buffer."}
)

// The metrics of routes.
var (
	FilterErrors   = &Desc{Name: "filter_errors_total", Help: "Filters that could not be evaluated.", Labels: []string{"scope", "name"}}
	RouteSeconds   = &Desc{Name: "route_seconds_total", Help: "Time in filters, transforms and routers, estimated from a sample.", Labels: []string{"route"}}
	SchemaInvalid  = &Desc{Name: "schema_invalid_total", Help: "Messages that a validate step refused.", Labels: []string{"route"}}
	RouteDecisions = &Desc{Name: "route_decisions_total", Help: "Messages routed, by the type of router that decided.", Labels: []string{"route", "router"}}
	RouterSkipped  = &Desc{Name: "router_skipped_total", Help: "Messages that a router's when turned away.", Labels: []string{"route", "router"}}
	RouterFallback = &Desc{Name: "router_fallback_total", Help: "Messages routed by a router other than the first.", Labels: []string{"route", "to"}}
)

// The metrics of delivery.
var (
	Attempts        = &Desc{Name: "delivery_attempts_total", Help: "Sends, by outcome.", Labels: []string{"destination", "endpoint", "outcome"}}
	Dropped         = &Desc{Name: "delivery_dropped_total", Help: "Best-effort deliveries that failed.", Labels: []string{"destination"}}
	HeadersLeftOut  = &Desc{Name: "headers_left_out_total", Help: "Headers and properties that a destination's protocol cannot carry.", Labels: []string{"destination"}}
	Fallback        = &Desc{Name: "fallback_total", Help: "Moves to a fallback destination.", Labels: []string{"from", "to", "reason"}}
	DeadLetters     = &Desc{Name: "dlq_total", Help: "Dead letters, by whether they were stored.", Labels: []string{"destination", "outcome"}}
	OldestWaiting   = &Desc{Name: "oldest_waiting_seconds", Help: "Age of the oldest delivery that waits out an outage; 0 if none does.", Labels: []string{"destination"}}
	BreakerState    = &Desc{Name: "breaker_state", Help: "0 closed, 1 half-open, 2 open.", Labels: []string{"endpoint"}}
	BudgetRemaining = &Desc{Name: "retry_budget_remaining", Help: "Retries left in the window; -1 without a budget.", Labels: []string{"destination"}}
	Duration        = &Desc{
		Name: "delivery_duration_seconds", Help: "Time taken by one send.", Labels: []string{"destination", "endpoint"},
		Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
	}
)
