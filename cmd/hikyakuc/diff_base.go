package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
)

// againstBase compares each spec with itself at a revision, and shows those that differ.
func (d *differ) againstBase(ctx context.Context, args []string) error {
	jobs, err := jobsFor(d.paths(args))
	if err != nil {
		return err
	}
	base, err := checkOut(ctx, filepath.Dir(jobs[0].paths[0]), d.base)
	if err != nil {
		return fmt.Errorf("--base: %w", err)
	}
	defer os.RemoveAll(base.scratch)
	changed := []*specDiff{}
	for _, j := range jobs {
		found, err := d.compareWith(ctx, base, j.paths)
		if err != nil {
			return err
		}
		found.Spec = strings.Join(j.paths, ", ")
		if !j.several && d.asJSON {
			return d.report(found)
		}
		if !found.isEmpty() {
			changed = append(changed, found)
		}
	}
	removed, err := base.removedSpecs(d.paths(args), jobs)
	if err != nil {
		return err
	}
	for _, spec := range removed {
		changed = append(changed, &specDiff{Spec: spec, IsRemoved: true})
	}
	if d.asJSON {
		err = printJSON(changed)
	} else {
		colors := cli.Palette(d.colored(os.Stdout))
		for _, found := range changed {
			fmt.Println(colors.Bold("== " + found.Spec))
			found.print(colors)
			fmt.Println()
		}
		fmt.Printf("%d of %s changed\n", len(changed), count(len(jobs)+len(removed), "spec"))
	}
	if err == nil && len(changed) > 0 {
		return &cli.Error{Status: cli.ExitNo}
	}
	return err
}

func (d *differ) compareWith(ctx context.Context, base *revision, paths []string) (*specDiff, error) {
	relay, err := d.loadWith(d.options(), paths, os.Stderr)
	if err != nil {
		return nil, err
	}
	var before []string
	for _, path := range paths {
		old, err := base.path(path)
		if err != nil {
			return nil, err
		}
		before = append(before, old)
	}
	if before = slices.DeleteFunc(before, func(path string) bool { return !present(path) }); len(before) == 0 {
		return &specDiff{IsNew: true}, nil
	}
	var said strings.Builder
	old, err := d.loadWith(d.options(), before, &said)
	if err != nil {
		fmt.Fprint(os.Stderr, strings.ReplaceAll(said.String(), base.tree+string(filepath.Separator), d.base+":"))
		return nil, fmt.Errorf("at %s, %w", d.base, err)
	}
	return d.compare(ctx, old, relay)
}

// A revision is a copy of a repository's files as they were.
type revision struct{ root, scratch, tree string }

// checkOut copies a revision of the repository around a folder. The repository, its index and its work tree stay as they are.
func checkOut(ctx context.Context, folder, ref string) (_ *revision, err error) {
	r := new(revision)
	if r.root, err = git(ctx, folder, nil, "rev-parse", "--show-toplevel"); err != nil {
		return nil, err
	}
	tree, err := git(ctx, r.root, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("%q is no revision of %s", ref, r.root)
	}
	if r.scratch, err = os.MkdirTemp("", "hikyakuc-"); err != nil {
		return nil, err
	}
	r.tree = filepath.Join(r.scratch, "tree")
	ownIndex := []string{"GIT_INDEX_FILE=" + filepath.Join(r.scratch, "index")}
	if _, err = git(ctx, r.root, ownIndex, "read-tree", tree); err == nil {
		_, err = git(ctx, r.root, ownIndex, "checkout-index", "--all", "--prefix", filepath.ToSlash(r.tree)+"/")
	}
	if err != nil {
		os.RemoveAll(r.scratch)
	}
	return r, err
}

// path returns where a file of the work tree is in the copy.
func (r *revision) path(name string) (string, error) {
	folder, err := filepath.Abs(filepath.Dir(name))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	way, _ := filepath.Rel(r.root, filepath.Join(folder, filepath.Base(name))) // if it fails, the way is not local
	if err != nil || name == "-" || !filepath.IsLocal(way) {
		return "", fmt.Errorf("--base: %s is not in the repository %s", name, r.root)
	}
	return filepath.Join(r.tree, way), nil
}

// removedSpecs returns the specs that patterns matched at the revision, and that no job has now.
func (r *revision) removedSpecs(patterns []string, jobs []*job) (removed []string, _ error) {
	if !jobs[0].several {
		return nil, nil
	}
	for _, pattern := range patterns {
		old, err := r.path(pattern)
		if err != nil {
			return nil, err
		}
		folder := filepath.Dir(old)
		if !present(folder) {
			continue
		}
		specs, err := compiler.Find(folder)
		if err != nil {
			return nil, err
		}
		for _, spec := range specs {
			spec = filepath.Join(filepath.Dir(pattern), strings.TrimPrefix(spec, folder))
			if !slices.ContainsFunc(jobs, func(j *job) bool { return j.paths[0] == spec }) {
				removed = append(removed, spec)
			}
		}
	}
	slices.Sort(removed)
	return slices.Compact(removed), nil
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stderr = dir, &complaint
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}
