//go:build amd64 || arm64

package httpfast

import (
	"io"
	"net"
	"sync"
	"syscall"
	"unsafe"
)

// A socket reads and writes without telling Go's scheduler of each system call.
// None can block, and a scheduler that finds a thread inside one hands its work
// to another and keeps close watch, which costs a sixth of a busy relay's CPU.
type socket struct {
	tcpConn
	raw           syscall.RawConn
	read, written transfer
}

// A tcpConn is a [net.TCPConn], or wraps one.
type tcpConn interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// A transfer is one direction's call in progress.
type transfer struct {
	mu          sync.Mutex
	trap, flags uintptr
	p           []byte
	n           int
	errno       syscall.Errno
	try         func(fd uintptr) (done bool)
}

// direct returns conn as a socket, if it is plain TCP.
func direct(conn net.Conn) net.Conn {
	tcp, ok := conn.(tcpConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	s := &socket{tcpConn: tcp, raw: raw}
	s.read = transfer{trap: syscall.SYS_RECVFROM, try: s.read.call}
	s.written = transfer{trap: syscall.SYS_SENDTO, flags: syscall.MSG_NOSIGNAL, try: s.written.call}
	return s
}

func (t *transfer) call(fd uintptr) (done bool) {
	for t.errno = syscall.EINTR; t.errno == syscall.EINTR; {
		var n uintptr
		n, _, t.errno = syscall.RawSyscall6(t.trap, fd, uintptr(unsafe.Pointer(&t.p[0])), uintptr(len(t.p)), t.flags, 0, 0)
		t.n = int(n)
	}
	return t.errno != syscall.EAGAIN
}

// maxTransfer bounds the time for which a call keeps other goroutines waiting.
const maxTransfer = 256 << 10

func (t *transfer) run(op string, whenReady func(func(uintptr) bool) error, p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.p = p[:min(len(p), maxTransfer)]
	err := whenReady(t.try)
	t.p = nil
	if err != nil {
		return 0, err
	} else if t.errno != 0 {
		return 0, &net.OpError{Op: op, Net: "tcp", Err: t.errno}
	}
	return t.n, nil
}

func (s *socket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := s.read.run("read", s.raw.Read, p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = s.written.run("write", s.raw.Write, p[written:])
		written += n
	}
	return written, err
}
