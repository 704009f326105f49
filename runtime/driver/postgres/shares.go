package postgres

import (
	"context"
	"hash/crc32"
)

// The rows of an outbox fall into slots by their ordering key. A replica sends only the rows of
// the slots whose advisory locks its connection holds, so no two replicas have one key at a time.
// Replicas count each other by one more lock, which they all share. Changing the number of slots or
// the hash would break the order while two releases run side by side.
const (
	slotCount  = 64
	memberLock = slotCount
)

func slotOf(key string) int32 { return int32(crc32.ChecksumIEEE([]byte(key)) % slotCount) }

type slot struct {
	held bool
	// leaving marks a slot that is given up once none of its rows is on its way.
	leaving  bool
	inFlight int
}

// shares are the slots as one replica sees them.
type shares struct {
	*outbox
	slots [slotCount]slot
}

func (s *shares) takes(slot int32) bool { return s.slots[slot].held && !s.slots[slot].leaving }

// join counts this replica in.
func (s *shares) join() error {
	ctx, cancel := context.WithTimeout(s.work, queryTimeout)
	defer cancel()
	_, err := s.conn.Exec(ctx, "select pg_advisory_lock_shared($1, $2)", int32(s.oid), memberLock)
	return err
}

const membersSQL = `
select count(*) from pg_locks
where locktype = 'advisory' and classid = $1 and objid = $2 and objsubid = 2
	and database = (select oid from pg_database where datname = current_database())`

// balance takes or gives up slots, towards an equal share. It returns how many replicas there are.
func (s *shares) balance() (members int, err error) {
	ctx, cancel := context.WithTimeout(s.work, queryTimeout)
	defer cancel()
	if err := s.conn.QueryRow(ctx, membersSQL, s.oid, uint32(memberLock)).Scan(&members); err != nil {
		return 0, err
	}
	members = max(members, 1)
	wanted := (slotCount + members - 1) / members
	for i := range s.slots {
		if slot := &s.slots[i]; slot.held {
			slot.leaving = wanted <= 0
			wanted--
		}
	}
	for i := range s.slots {
		switch slot := &s.slots[i]; {
		case slot.leaving && slot.inFlight == 0:
			slot.held, slot.leaving = false, false
			_, err = s.conn.Exec(ctx, "select pg_advisory_unlock($1, $2)", int32(s.oid), i)
		case !slot.held && wanted > 0:
			err = s.conn.QueryRow(ctx, "select pg_try_advisory_lock($1, $2)", int32(s.oid), i).Scan(&slot.held)
			if slot.held {
				wanted--
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return members, nil
}
