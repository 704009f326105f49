//go:build !unix

package lines

import "os"

func inodeOf(os.FileInfo) uint64 { return 0 }
