package azuretest

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"slices"

	"github.com/Azure/go-amqp"
)

const (
	plenty     = uint32(1 << 30)
	chunkBytes = 32 << 10
	// batchFormat marks a message whose data sections are messages.
	batchFormat = 0x80013700
)

// A session is one of AMQP, on a connection. The server answers with the client's own channels and handles.
type session struct {
	conn    net.Conn
	channel uint16
	nextID  uint32
}

// A link is either end of one. It sends if the client receives.
type link struct {
	*session
	handle  uint32
	address string
	sends   bool
	attach  raw
	// attached is false while it waits for a session of Service Bus.
	attached bool

	sent, limit uint32 // deliveries so far, and up to which the client has credit
	transfer    raw    // the first frame of the message that is arriving
	payload     []byte

	queue *Queue
	group *group
	// A reader of a partition has these.
	partition   *partition
	next, epoch int64
}

func (s *session) write(frameType byte, performative raw, payload ...byte) {
	head := binary.BigEndian.AppendUint32(nil, uint32(8+len(performative)+len(payload)))
	_, _ = s.conn.Write(slices.Concat(binary.BigEndian.AppendUint16(append(head, 2, frameType), s.channel), performative, payload)) // the reader notices
}

func readFrame(r io.Reader) (channel uint16, body []byte, err error) {
	var head [8]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	body = make([]byte, binary.BigEndian.Uint32(head[:])-8)
	_, err = io.ReadFull(r, body)
	return binary.BigEndian.Uint16(head[6:]), body, err
}

func greet(conn net.Conn, r io.Reader) error {
	if _, err := io.CopyN(conn, r, 8); err != nil {
		return err
	}
	s := &session{conn: conn}
	s.write(1, described(codeMechanisms, amqp.Symbol("ANONYMOUS")))
	if _, _, err := readFrame(r); err != nil {
		return err
	}
	s.write(1, described(codeOutcome, uint8(0)))
	_, err := io.CopyN(conn, r, 8)
	return err
}

func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	defer s.Do(func() { s.drop(func(l *link) bool { return l.conn == conn }) })
	r, sessions := bufio.NewReader(conn), map[uint16]*session{}
	if greet(conn, r) != nil {
		return
	}
	for {
		channel, body, err := readFrame(r)
		if err != nil {
			return
		}
		if len(body) == 0 { // a heartbeat
			continue
		}
		frame, payload := cut(body)
		if sessions[channel] == nil || frame.code() == codeBegin {
			sessions[channel] = &session{conn: conn, channel: channel}
		}
		s.Do(func() { s.handle(sessions[channel], frame, payload) })
		if frame.code() == codeClose {
			return
		}
	}
}

func (s *Server) handle(on *session, frame raw, payload []byte) {
	withHandle := func(field int) func(*link) bool {
		handle := as[uint32](frame.at(field))
		return func(l *link) bool { return l.session == on && l.handle == handle && frame.at(field)[0] != null[0] }
	}
	switch frame.code() {
	case codeOpen:
		on.write(0, described(codeOpen, "azuretest", null, uint32(2*chunkBytes)))
	case codeBegin:
		on.write(0, described(codeBegin, on.channel, uint32(0), plenty, plenty))
	case codeAttach:
		l := &link{session: on, handle: as[uint32](frame.at(1)), sends: as[bool](frame.at(2)), attach: frame}
		l.address = as[string](frame.at(6).at(0))
		if l.sends {
			l.address = as[string](frame.at(5).at(0))
		}
		s.links = append(s.links, l)
		s.attach(l)
	case codeFlow:
		if l := s.find(withHandle(4)); l != nil {
			l.limit = as[uint32](frame.at(5)) + as[uint32](frame.at(6))
		}
	case codeTransfer:
		if l := s.find(withHandle(0)); l != nil {
			s.transfer(l, frame, payload)
		}
	case codeDisposition:
		if l := s.find(func(l *link) bool { return l.session == on && l.queue != nil }); l != nil {
			l.queue.settle(l, as[uint32](frame.at(1)), frame.at(4))
		}
	case codeDetach:
		if l := s.find(withHandle(0)); l != nil {
			s.detach(l, null)
		}
	case codeEnd:
		s.drop(func(l *link) bool { return l.session == on })
		on.write(0, described(codeEnd))
	case codeClose:
		on.write(0, described(codeClose))
	}
}

func (s *Server) find(match func(*link) bool) *link {
	if i := slices.IndexFunc(s.links, match); i >= 0 {
		return s.links[i]
	}
	return nil
}

func (s *Server) drop(match func(*link) bool) {
	s.links = slices.DeleteFunc(s.links, func(l *link) bool {
		if match(l) && l.queue != nil {
			l.queue.unlock(l)
		}
		return match(l)
	})
}

func (s *Server) detach(l *link, why raw) {
	s.drop(func(other *link) bool { return other == l })
	l.write(0, described(codeDetach, l.handle, true, why))
}

func (l *link) answer(source, target, properties raw) {
	l.write(0, described(codeAttach, l.attach.at(0), l.handle, !l.sends, l.attach.at(3), l.attach.at(4), source, target,
		null, false, uint32(0), uint64(MaxMessageBytes), null, null, properties))
}

func (l *link) accept() {
	l.answer(l.attach.at(5), l.attach.at(6), null)
	l.attached = true
	if !l.sends {
		l.write(0, described(codeFlow, uint32(0), plenty, l.nextID, plenty, l.handle, uint32(0), plenty))
	}
}

func (s *Server) refuse(l *link, condition, description string) {
	l.answer(null, null, null)
	s.detach(l, fault(condition, description))
}

// filter returns the value of the link's one filter, if it has one.
func (l *link) filter() (raw, bool) {
	filters := l.attach.at(5).at(7)
	return filters.at(1), filters[0] != null[0]
}

func (l *link) hasCredit() bool { return l.attached && l.sent < l.limit }

// deliver returns the id of the delivery.
func (l *link) deliver(m *amqp.Message, tag []byte, settled bool) uint32 {
	for rest := marshal(m); len(rest) > 0; {
		chunk := rest[:min(len(rest), chunkBytes)]
		rest = rest[len(chunk):]
		l.write(0, described(codeTransfer, l.handle, l.nextID, tag, uint32(0), settled, len(rest) > 0), chunk...)
	}
	l.sent++
	l.nextID++
	return l.nextID - 1
}

func (s *Server) transfer(l *link, frame raw, payload []byte) {
	if l.transfer == nil {
		l.transfer = frame
	}
	l.payload = append(l.payload, payload...)
	if as[bool](frame.at(5)) {
		return
	}
	first, batch := l.transfer, []*amqp.Message{s.unmarshal(l.payload)}
	l.transfer, l.payload = nil, nil
	if as[uint32](first.at(3)) == batchFormat {
		sections := batch[0].Data
		batch = nil
		for _, section := range sections {
			batch = append(batch, s.unmarshal(section))
		}
	}
	l.write(0, described(codeDisposition, true, first.at(1), null, true, s.take(l, batch)))
}

func (s *Server) unmarshal(b []byte) *amqp.Message {
	m := new(amqp.Message)
	if err := m.UnmarshalBinary(b); err != nil {
		s.t.Errorf("the server cannot read a message: %v", err)
	}
	return m
}
