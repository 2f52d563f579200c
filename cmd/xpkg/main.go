// Command xpkg is what make xpkg runs: it builds both packages around one provider binary.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/alecthomas/kingpin/v2"

	"github.com/providergke/provider-gke/internal/dev/xpkg"
)

func main() {
	app := kingpin.New("xpkg", "Builds the Crossplane packages. Run it at the top of a checkout.")
	cli := app.Flag("cli", "Crossplane's CLI.").Default("crossplane").String()
	binary := app.Flag("binary", "The provider, statically linked for Linux.").Required().String()
	var origin xpkg.Origin
	app.Flag("version", "The version to label the images with.").Required().StringVar(&origin.Version)
	app.Flag("source", "The repository's URL to label the images with.").Required().StringVar(&origin.Source)
	app.Flag("revision", "The commit to label the images with.").StringVar(&origin.Revision)
	output := app.Flag("output", "The folder for the packages.").Required().String()
	kingpin.MustParse(app.Parse(os.Args[1:]))
	app.FatalIfError(run(*cli, *binary, *output, origin), "")
}

func run(cli, binary, output string, origin xpkg.Origin) error {
	runtime, err := xpkg.NewRuntime(binary)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(output, 0o750); err != nil {
		return fmt.Errorf("cannot make the output folder: %w", err)
	}
	for _, p := range []xpkg.Package{xpkg.Standalone, xpkg.Family} {
		contents, err := p.Read(os.DirFS("."))
		if err != nil {
			return err
		}
		image, err := runtime.Image(p, origin)
		if err != nil {
			return err
		}
		file := filepath.Join(output, p.File(runtime.Architecture))
		if err := xpkg.Build(context.Background(), cli, contents, image, file); err != nil {
			return err
		}
		fmt.Println(file)
	}
	return nil
}
