//go:build !unix

package files

import "os"

func identityOf(os.FileInfo) identity { return identity{} }
