package compiler

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/emit"
	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/toolchain"
)

// GenerateOptions say how to write a relay's source.
type GenerateOptions struct {
	// Standalone adds a go.mod and a copy of the runtime.
	Standalone bool
	// DryRun only reports what would change.
	DryRun bool
}

// Generate brings the Go package in dir up to date, and returns the paths in it
// that were stale. It replaces or removes only files that it wrote.
func (r *Relay) Generate(dir string, o GenerateOptions) (stale []string, err error) {
	files, err := emit.Files(r.plan)
	if err != nil {
		return nil, err
	}
	if o.Standalone {
		files, err = r.standalone(files, dir)
	} else if module := plan.ModuleAround(dir); module != nil {
		err = toolchain.Unmet(r.plan.Dependencies, module)
	}
	if err != nil {
		return nil, err
	}
	update, err := toolchain.PlanUpdate(dir, files)
	if err != nil {
		return nil, err
	}
	if !o.DryRun {
		err = update.Apply()
	}
	return update.Changes(), err
}

func (r *Relay) standalone(pkg toolchain.Files, dir string) (toolchain.Files, error) {
	files := toolchain.Standalone(pkg, r.Name())
	added := r.plan.Dependencies
	if len(added.Imports)+len(added.Raised) == 0 {
		return files, nil
	}
	if i := slices.IndexFunc(added.Imports, func(pkg plan.GoPackage) bool { return pkg.Version == "" && pkg.Dir == "" }); i >= 0 {
		return nil, fmt.Errorf("%v: a standalone package is in no module of yours, so %s needs a version or a folder", added.Imports[i].At, added.Imports[i].Import)
	}
	added.Module = nil
	resolved, err := toolchain.Build{Package: pkg, Dependencies: added, Platform: toolchain.Host}.Resolve(context.Background(), r.Name(), dir)
	maps.Copy(files, resolved)
	return files, err
}

// LibraryIn returns the name of the package in dir, if it was generated with [Options.Package].
func LibraryIn(dir string) string { return toolchain.LibraryIn(dir) }

// IsStandalone reports whether dir was generated with [GenerateOptions.Standalone].
func IsStandalone(dir string) bool { return toolchain.IsStandalone(dir) }

// A SpecError is a mistake in a spec that only a build can find.
type SpecError = toolchain.SpecError

// build returns the build of a program for this machine, which has no output yet.
func (r *Relay) build(entry emit.Entry, progress func(step string)) (toolchain.Build, error) {
	files, err := emit.ToBuild(r.plan, entry)
	return toolchain.Build{Package: files, Dependencies: r.plan.Dependencies, Steps: r.plan.GoSteps, Platform: toolchain.Host, Progress: progress}, err
}

// BuildOptions say how to build a relay.
type BuildOptions struct {
	// Platform is os/arch. It defaults to the compiler's own.
	Platform string
	// Progress, if set, is told of each package compiled and module downloaded.
	Progress func(step string)
}

// CheckPlatform returns an error unless relays can be built for a platform.
func CheckPlatform(platform string) error {
	_, err := toolchain.ParsePlatform(platform)
	return err
}

// A Binary is a built relay.
type Binary struct {
	Path     string
	Size     int64
	Platform string
	// Modules lists the paths of the third-party modules linked.
	Modules []string
}

// Build writes a static, stripped, reproducible binary to path.
func (r *Relay) Build(ctx context.Context, path string, o BuildOptions) (*Binary, error) {
	platform, err := toolchain.ParsePlatform(o.Platform)
	if err != nil {
		return nil, err
	}
	build, err := r.build(emit.Relay, o.Progress)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() || path == "" || os.IsPathSeparator(path[len(path)-1]) {
		return nil, fmt.Errorf("%s is a folder; name the file to write", path)
	}
	build.Output, build.Platform = path, platform
	if err := build.Run(ctx); err != nil {
		return nil, err
	}
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	b := &Binary{Path: path, Size: stat.Size(), Platform: platform.String()}
	if info, err := buildinfo.ReadFile(path); err == nil { // there is none in a device such as /dev/null
		for _, dep := range info.Deps {
			if dep.Path != plan.OurModule {
				b.Modules = append(b.Modules, dep.Path)
			}
		}
	}
	return b, nil
}

// cacheAge is how long a relay stays in the cache unused.
const cacheAge = 7 * 24 * time.Hour

// Cached returns the path of the relay's binary for this machine, building it
// into the user's cache unless it is there.
func (r *Relay) Cached(ctx context.Context, progress func(step string)) (string, error) {
	return r.cached(ctx, emit.Relay, progress)
}

// Workbench is [Relay.Cached] for the program that runs the same code under
// hikyakuc's commands. Only hikyakuc knows its arguments.
func (r *Relay) Workbench(ctx context.Context, progress func(step string)) (string, error) {
	return r.cached(ctx, emit.Workbench, progress)
}

func (r *Relay) cached(ctx context.Context, entry emit.Entry, progress func(step string)) (string, error) {
	build, err := r.build(entry, progress)
	if err != nil {
		return "", err
	}
	dir, err := toolchain.CacheDir("relays")
	if err != nil {
		return "", err
	}
	fingerprint, err := build.Fingerprint(ctx)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, fingerprint+toolchain.Host.Suffix())
	if now := time.Now(); os.Chtimes(path, now, now) == nil {
		return path, nil
	}
	entries, _ := os.ReadDir(dir) // pruning is best effort
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > cacheAge {
			os.Remove(filepath.Join(dir, e.Name()))
		}
	}
	build.Output = fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := build.Run(ctx); err != nil {
		return "", err
	}
	return path, os.Rename(build.Output, path)
}
