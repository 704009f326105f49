package host

import (
	"sync"
	"time"
)

// linger is how long an idle goroutine is kept, at least.
const linger = 5 * time.Second

var pool struct {
	sync.Mutex
	idle     []chan func() // the most recently used is last
	unneeded int           // how many have stayed idle since the last sweep
	sweeper  *time.Timer
}

// Go runs task on another goroutine. It does not block.
func Go(task func()) {
	pool.Lock()
	n := len(pool.idle) - 1
	if n < 0 {
		pool.Unlock()
		go work(task)
		return
	}
	next := pool.idle[n]
	pool.idle, pool.unneeded = pool.idle[:n], min(pool.unneeded, n)
	pool.Unlock()
	next <- task
}

func work(task func()) {
	for next := make(chan func(), 1); task != nil; task = <-next {
		task()
		pool.Lock()
		pool.idle = append(pool.idle, next)
		if pool.sweeper == nil {
			pool.sweeper = time.AfterFunc(linger, sweep)
		}
		pool.Unlock()
	}
}

func sweep() {
	pool.Lock()
	defer pool.Unlock()
	for _, next := range pool.idle[:pool.unneeded] {
		close(next)
	}
	pool.idle = pool.idle[pool.unneeded:]
	if pool.unneeded = len(pool.idle); pool.unneeded > 0 {
		pool.sweeper.Reset(linger)
	} else {
		pool.sweeper = nil
	}
}
