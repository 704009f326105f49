package relay

import (
	"context"
	"log/slog"
	"os"
	"time"
)

// run serves until the relay ends, or until the grace period after a signal or
// a failure does. It returns the exit status in time whatever is stuck, the log included.
func (r *relay) run(signals <-chan os.Signal) int { return r.supervise(r.serve, signals) }

func (r *relay) supervise(serve func() int, signals <-chan os.Signal) int {
	status := make(chan int, 1)
	go func() { status <- serve() }()
	margin := min(r.server.ShutdownGrace/5, time.Second)
	select {
	case code := <-status:
		return code
	case <-r.failure.Done():
		r.draining.Store(true)
		r.say(slog.LevelInfo, "relay is stopping")
		r.stopSources()
	case s := <-signals:
		r.draining.Store(true)
		r.say(slog.LevelInfo, "relay is stopping", "signal", s.String())
		if !r.started.Load() {
			return exitOK // it has taken nothing in
		}
		time.AfterFunc(r.server.DrainDelay, r.stopSources)
	}
	select {
	case code := <-status:
		return code
	case <-signals:
	case <-time.After(r.server.ShutdownGrace - margin):
	}
	r.say(slog.LevelWarn, "cancelling unfinished deliveries", "messages", r.buffer.depth(),
		"help", "if this happens at each stop, raise server.shutdown_grace")
	r.cancelWork()
	time.AfterFunc(margin*7/10, r.cancelAll)
	select {
	case code := <-status:
		return code
	case <-time.After(margin * 8 / 10):
	}
	r.logFailure(r.say)
	r.say(slog.LevelError, "the grace period ended with messages unfinished", "messages", r.buffer.depth(),
		"help", "check what blocks a write, such as the reader of stdout; a disk buffer keeps such messages")
	return exitIncomplete
}

// say logs, and waits for that only briefly: nobody may be reading stderr.
func (r *relay) say(level slog.Level, msg string, args ...any) {
	said := make(chan struct{})
	go func() {
		r.log(level, msg, args...)
		close(said)
	}()
	select {
	case <-said:
	case <-time.After(min(r.server.ShutdownGrace/200, 25*time.Millisecond)):
	}
}

func (r *relay) log(level slog.Level, msg string, args ...any) {
	r.Logger.Log(context.Background(), level, msg, args...)
}

func (r *relay) logFailure(log func(slog.Level, string, ...any)) (failed bool) {
	err := context.Cause(r.failure)
	if err != nil {
		log(slog.LevelError, "relay failed", "error", err, "help", "mend what the error names, and start the relay again")
	}
	return err != nil
}

func (r *relay) exitStatus(closing error) int {
	r.FlushLogs()
	if closing != nil {
		r.Logger.Error("closing failed", "error", closing, "help", "if the error names a file, check its volume and its last lines")
	}
	lost, printed := r.lost.Load(), r.deadLetters.printed.Load()
	switch {
	case r.logFailure(r.log) || closing != nil:
		return exitInfrastructure
	case r.script.hasGivenUp():
		r.script.report()
		return exitIncomplete
	case lost > 0:
		r.Logger.Error("some input did not get through; see the errors above", "count", lost,
			"help", "mend what those errors name, and send that input again")
		return exitIncomplete
	case printed > 0 && !r.draining.Load():
		r.Logger.Error("some messages were dead-lettered to stderr", "count", printed, "help", "name a dead_letter to keep them")
		return exitIncomplete
	}
	r.Logger.Info("relay stopped")
	return exitOK
}
