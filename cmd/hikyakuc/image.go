package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
)

func imageCommand(g *globals) *cobra.Command {
	o := compiler.ImageOptions{Labels: map[string]string{}}
	var output, push, sbom string
	var labels []string
	cmd := &cobra.Command{
		Use:   "image [SPEC] -o FILE | --push REF",
		Short: "Build an OCI image of a relay, without Docker",
		Long:  "Build an OCI image of a relay, without Docker, and print its name and digest.",
		Example: "  hikyakuc image -o relay.tar --sbom relay.cdx.json\n" +
			"  hikyakuc image --push example.com/team/relay:1.0 --platform linux/amd64,linux/arm64",
		RunE: func(cmd *cobra.Command, args []string) error {
			if output == "" && push == "" {
				return errors.New("say where the image goes, with -o FILE or --push REF")
			}
			for _, label := range labels {
				key, text, ok := strings.Cut(label, "=")
				o.Labels[key] = text
				if !ok || key == "" {
					return errors.New("--label must be KEY=TEXT")
				}
			}
			relay, err := g.load(args)
			if err != nil {
				return err
			}
			o.Tag = cmp.Or(push, o.Tag)
			image, err := relay.Image(o)
			if err != nil {
				return err
			}
			report, done := g.progress()
			err = image.Build(cmd.Context(), report)
			done()
			if err == nil && output != "" {
				err = saveStream(output, image.Archive)
			}
			if err == nil && sbom != "" {
				err = saveStream(sbom, image.SBOM)
			}
			if err == nil && push != "" {
				err = image.Push(cmd.Context())
			}
			if err == nil {
				fmt.Println(image.Reference())
			}
			return infrastructure(err)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write an archive to `FILE`, for skopeo or docker load")
	flags.StringVar(&push, "push", "", "push to `REF`, with Docker's credentials")
	flags.StringVar(&o.Tag, "tag", "", "name the image in an archive `REF` (default NAME:latest)")
	flags.StringVar(&o.Base, "base", "", "build on the image `REF` (default: an empty one)")
	flags.StringSliceVar(&o.Platforms, "platform", nil, "build for `os/arch`; several make an index")
	flags.StringArrayVar(&labels, "label", nil, "add a label, as `KEY=TEXT`; may be repeated")
	flags.StringVar(&sbom, "sbom", "", "write the linked modules to `FILE`, as CycloneDX JSON")
	g.addCodeFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("push", "tag")
	return cmd
}

// saveStream creates a file, and its folder, and fills it.
func saveStream(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}
