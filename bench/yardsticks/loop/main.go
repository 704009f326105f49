// Command loop does the benchmark job from broker to broker, on the clients that
// relays link. As in a relay, an event is acknowledged only once the broker has
// stored its result, which carries the event's id and a content type. It has no
// retries of its own, and stops at the first failure.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// prefetch equals that of the relays in the race.
const prefetch = 1000

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := errors.New("usage: BROKER=ADDRESS loop kafka | jetstream")
	switch broker := os.Getenv("BROKER"); {
	case len(os.Args) == 2 && os.Args[1] == "kafka":
		err = kafkaLoop(ctx, broker)
	case len(os.Args) == 2 && os.Args[1] == "jetstream":
		err = jetstreamLoop(ctx, broker)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
