//go:build !(linux && (amd64 || arm64))

package httpfast

import "net"

func direct(conn net.Conn) net.Conn { return conn }
