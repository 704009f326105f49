package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
)

// A job is a command's work on one spec.
type job struct {
	index int
	paths []string
	// several says that the spec was found by a pattern, and so is one file.
	several        bool
	stdout, stderr io.Writer
}

// label starts a line about the job's spec.
func (j *job) label() string {
	if j.several {
		return j.paths[0] + ": "
	}
	return ""
}

// variant returns what tells a spec from others in its folder: "-staging" for staging.yaml, and nothing for hikyaku.yaml.
func (j *job) variant() string {
	base := filepath.Base(j.paths[0])
	return strings.TrimSuffix("-"+strings.TrimSuffix(base, filepath.Ext(base)), "-hikyaku")
}

func isPattern(path string) bool { return filepath.Base(path) == "..." }

// jobsFor returns one job for paths, or if they are patterns such as ./..., one for each spec found.
func jobsFor(paths []string) (jobs []*job, _ error) {
	if !slices.ContainsFunc(paths, isPattern) {
		return []*job{{paths: paths}}, nil
	}
	var specs []string
	for _, pattern := range paths {
		if !isPattern(pattern) {
			return nil, fmt.Errorf("%s cannot stand beside a pattern, since it would be a part of one spec", pattern)
		}
		found, err := compiler.Find(filepath.Dir(pattern))
		if err != nil {
			return nil, err
		}
		if found == nil {
			return nil, fmt.Errorf("%s matches no spec", pattern)
		}
		specs = append(specs, found...)
	}
	slices.Sort(specs)
	for i, spec := range slices.Compact(specs) {
		jobs = append(jobs, &job{index: i, paths: []string{spec}, several: true})
	}
	return jobs, nil
}

// runJobs does each job, so many at once, and prints what they say in order. A job
// that fails stops no other. The error has the worst exit status.
func runJobs(jobs []*job, atOnce int, do func(*job) error) error {
	if !jobs[0].several {
		jobs[0].stdout, jobs[0].stderr = os.Stdout, os.Stderr
		return do(jobs[0])
	}
	slots, finished := make(chan struct{}, atOnce), make([]chan error, len(jobs))
	said := make([][2]bytes.Buffer, len(jobs))
	for i, j := range jobs {
		finished[i], j.stdout, j.stderr = make(chan error, 1), &said[i][0], &said[i][1]
	}
	go func() {
		for i, j := range jobs {
			slots <- struct{}{}
			go func() {
				finished[i] <- do(j)
				<-slots
			}()
		}
	}()
	failed, status := 0, 0
	for i, j := range jobs {
		err := <-finished[i]
		fmt.Fprint(os.Stderr, &said[i][1])
		fmt.Print(&said[i][0])
		if err == nil {
			continue
		}
		failure, ok := errors.AsType[*cli.Error](err)
		if !ok {
			failure = &cli.Error{Status: cli.ExitUsage, Err: err}
		}
		if failure.Err != nil {
			fmt.Fprintf(os.Stderr, "hikyakuc: %s%v\n", j.label(), failure.Err)
		}
		failed, status = failed+1, max(status, failure.Status)
	}
	if failed == 0 {
		return nil
	}
	return cli.WithStatus(status, fmt.Errorf("%d of %s did not pass", failed, count(len(jobs), "spec")))
}

// forEach is [runJobs] for the specs that a command was given.
func (g *globals) forEach(args []string, atOnce int, do func(*job) error) error {
	jobs, err := jobsFor(g.paths(args))
	if err != nil {
		return err
	}
	return runJobs(jobs, atOnce, do)
}
