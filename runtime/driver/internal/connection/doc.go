// Package connection keeps the one connection of a destination. [Lazy] dials it
// when it is needed, and an [Outlet] writes to it in a protocol that has no acks.
package connection
