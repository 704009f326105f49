//go:build !linux

package spool

import "go.etcd.io/bbolt"

func unmapPages(*bbolt.Tx) {}
