// Helpdesk is a service with a relay inside. The relay uses the service's log and metrics.
package main

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	tickets "example.com/shop/relays/tickets/relay"
)

func main() {
	if err := run(); err != nil {
		slog.Error("helpdesk failed", "error", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("METRICS_LISTEN"), "127.0.0.1:9092"))
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() { _ = http.Serve(listener, promhttp.Handler()) }() // it ends when the listener closes

	return tickets.Run(ctx, tickets.Options{Logger: slog.Default(), Registerer: prometheus.DefaultRegisterer})
}
