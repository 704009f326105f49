#!/bin/sh
# What CI runs for this relay. It needs hikyakuc and Go on PATH.
set -eu
cd "$(dirname "$0")"

hikyakuc validate
hikyakuc test
hikyakuc generate -o relay --check # fails if the spec was edited and go generate was not run
go vet ./relay
