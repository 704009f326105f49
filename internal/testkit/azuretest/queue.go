package azuretest

import (
	"bytes"
	"slices"
	"time"

	"github.com/Azure/go-amqp"
)

// A Queue is a queue or a subscription of Service Bus.
type Queue struct {
	// Sessions says that it can be read only by session.
	Sessions bool
	// Lock is how long a lock lasts without renewal.
	Lock time.Duration

	entries []*entry
	groups  map[string]*group
	count   int64
}

type entry struct {
	*amqp.Message
	sequence int64
	failures uint32

	holder *link
	id     uint32
	token  amqp.UUID
	until  time.Time
}

// A group is a session of Service Bus that a link has locked.
type group struct {
	id    string
	until time.Time
}

// AddQueue takes the name of a queue, or TOPIC/Subscriptions/NAME.
func (s *Server) AddQueue(name string) *Queue {
	q := &Queue{Lock: time.Minute, groups: map[string]*group{}}
	s.Do(func() { s.queues[name] = q })
	return q
}

// Add appends messages.
func (q *Queue) Add(messages ...*amqp.Message) {
	for _, m := range messages {
		q.count++
		q.entries = append(q.entries, &entry{Message: m, sequence: q.count})
	}
}

// Messages returns those that have not been completed.
func (q *Queue) Messages() (messages []*amqp.Message) {
	for _, e := range q.entries {
		messages = append(messages, e.Message)
	}
	return messages
}

// LockedSessions returns how many sessions have a reader.
func (q *Queue) LockedSessions() int { return len(q.groups) }

func (q *Queue) attach(s *Server, l *link) {
	if _, bySession := l.filter(); q.Sessions && !bySession {
		s.refuse(l, "amqp:not-allowed", "this entity requires sessions")
	} else if l.queue = q; !bySession {
		l.accept()
	}
}

// lockSession attaches l if a session is free.
func (q *Queue) lockSession(l *link) {
	i := slices.IndexFunc(q.entries, func(e *entry) bool { return q.groups[*e.Properties.GroupID] == nil })
	if i < 0 {
		return
	}
	const ticksBefore1970 = 621355968000000000
	l.attached, l.group = true, &group{*q.entries[i].Properties.GroupID, time.Now().Add(q.Lock)}
	q.groups[l.group.id] = l.group
	name := amqp.Symbol("com.microsoft:session-filter")
	source := described(codeSource, l.address, null, null, null, null, null, null, mapOf(name, slices.Concat(raw{0}, encode(name), encode(l.group.id))))
	l.answer(source, l.attach.at(6), mapOf(amqp.Symbol("com.microsoft:locked-until-utc"), l.group.until.UnixNano()/100+ticksBefore1970))
}

func (q *Queue) feed(l *link) {
	if !l.attached {
		q.lockSession(l)
	}
	now := time.Now()
	if l.group != nil && now.After(l.group.until) {
		q.unlock(l)
		return
	}
	for _, e := range q.entries {
		if !l.hasCredit() {
			return
		}
		if e.holder != nil && l.group == nil && now.After(e.until) {
			e.holder, e.failures = nil, e.failures+1
		}
		if e.holder != nil || l.group != nil && l.group.id != *e.Properties.GroupID {
			continue
		}
		q.count++
		e.holder, e.until, e.token = l, now.Add(q.Lock), amqp.UUID{13: byte(q.count >> 16), 14: byte(q.count >> 8), 15: byte(q.count)}
		m := *e.Message
		m.Header = &amqp.MessageHeader{DeliveryCount: e.failures}
		m.Annotations = amqp.Annotations{"x-opt-locked-until": e.until, "x-opt-sequence-number": e.sequence, "x-opt-enqueued-time": enqueuedAt}
		e.id = l.deliver(&m, bytes.Clone(e.token[:]), false)
	}
}

func (q *Queue) settle(l *link, id uint32, outcome raw) {
	switch i := slices.IndexFunc(q.entries, func(e *entry) bool { return e.holder == l && e.id == id }); {
	case i < 0:
		outcome = described(codeRejected, fault("com.microsoft:message-lock-lost", "the lock has expired"))
	case outcome.code() == codeAccepted:
		q.entries = slices.Delete(q.entries, i, i+1)
	case outcome.code() == codeReleased:
		q.entries[i].holder = nil
	default:
		q.entries[i].holder = nil
		q.entries[i].failures++
	}
	l.write(0, described(codeDisposition, false, id, null, true, outcome))
}

func (q *Queue) unlock(l *link) {
	if l.group != nil && q.groups[l.group.id] == l.group {
		delete(q.groups, l.group.id)
	}
	for _, e := range q.entries {
		if e.holder == l {
			e.holder, e.failures = nil, e.failures+1
		}
	}
}

func (q *Queue) respond(request *amqp.Message) (status int32, body any) {
	arguments, until := request.Value.(map[string]any), time.Now().Add(q.Lock)
	switch request.ApplicationProperties["operation"] {
	case "com.microsoft:peek-message":
		return 204, nil
	case "com.microsoft:renew-lock":
		token := arguments["lock-tokens"].([]amqp.UUID)[0]
		if i := slices.IndexFunc(q.entries, func(e *entry) bool { return e.holder != nil && e.token == token }); i >= 0 {
			q.entries[i].until = until
			return 200, map[string]any{"expirations": []time.Time{until}}
		}
	case "com.microsoft:renew-session-lock":
		if g := q.groups[arguments["session-id"].(string)]; g != nil {
			g.until = until
			return 200, map[string]any{"expiration": until}
		}
	}
	return 410, nil
}
