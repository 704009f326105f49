package metric

// Unroutable counts what an AMQP broker confirmed and gave to no queue.
var Unroutable = &Desc{Name: "unroutable_total", Help: "Messages that a broker gave to no queue.", Labels: []string{"destination"}}
