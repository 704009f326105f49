package httppoll

// Polls marks the source as a [driver.Poller].
func (*source) Polls() {}
