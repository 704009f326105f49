package schedule

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The clock of a bubble starts at midnight on 2000-01-01, in UTC.
func ticks(t *testing.T, s settings.Schedule, in *drivertest.Intake, pause time.Duration, want ...string) {
	drivertest.Start(t, New(s), in)
	time.Sleep(pause)
	for _, want := range want {
		a := <-in.Arrivals
		attributes, _ := value.Append(nil, a.Attributes.Value())
		if got := fmt.Sprintf("%s %s %s %v", a.ID(), a.Body(), attributes, a.Header); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestCronInAZone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := settings.Schedule{Cron: "0 9 * * mon", Timezone: "Asia/Tokyo", Body: "go", Headers: settings.Map[string]{{Name: "x-job", Value: "1"}}}
		ticks(t, s, drivertest.NewIntake(), 0,
			`in@2000-01-03T00:00:00Z go {"schedule.cron":"0 9 * * mon","schedule.time":"2000-01-03T09:00:00+09:00"} [{X-Job 1 <nil>}]`,
			`in@2000-01-10T00:00:00Z go {"schedule.cron":"0 9 * * mon","schedule.time":"2000-01-10T09:00:00+09:00"} [{X-Job 1 <nil>}]`)
	})
}

func TestMissedTicksAreNotMadeUpFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := &drivertest.Intake{Arrivals: make(chan drivertest.Arrival)}
		ticks(t, settings.Schedule{Interval: time.Minute}, full, 5*time.Minute+time.Second,
			`in@2000-01-01T00:01:00Z {} {"schedule.interval":"1m0s","schedule.time":"2000-01-01T00:01:00Z"} []`,
			`in@2000-01-01T00:06:00Z {} {"schedule.interval":"1m0s","schedule.time":"2000-01-01T00:06:00Z"} []`)
	})
}
