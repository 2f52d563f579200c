//go:build linux

package publish

import (
	"slices"
	"testing"
)

// The copy has no source to build, so an error that came after the build would be another.
func TestBadInputIsRefusedBeforeAnythingIsBuilt(t *testing.T) {
	requireTools(t)
	good := []string{"REGISTRY=127.0.0.1:1/team", "VERSION=" + version, "COSIGN_KEY=Makefile", "TRANSPARENCY_LOG=false"}
	for name, tc := range map[string]struct {
		variable string
		change   func(*testing.T, folder)
		want     string
	}{
		"NoRegistry":        {variable: "REGISTRY=", want: "say where to push"},
		"RegistryHasNoHost": {variable: "REGISTRY=team", want: "REGISTRY takes a host"},
		"RegistryIsAURL":    {variable: "REGISTRY=http://127.0.0.1:1/team", want: "REGISTRY takes a host"},
		"NoVersion":         {variable: "VERSION=", want: "there is no VERSION"},
		"NoV":               {variable: "VERSION=1.2.3", want: "VERSION takes a version"},
		"NoPatch":           {variable: "VERSION=v1.2", want: "VERSION takes a version"},
		"LeadingZero":       {variable: "VERSION=v1.02.3", want: "VERSION takes a version"},
		"BuildPart":         {variable: "VERSION=v1.2.3+build", want: "VERSION takes a version"},
		"NoSuchTag":         {variable: "VERSION=v1.2.4", want: "there is no tag v1.2.4"},
		"NoKey":             {variable: "COSIGN_KEY=", want: "give COSIGN_KEY"},
		"NoSuchKey":         {variable: "COSIGN_KEY=none.key", want: "names no file"},
		"UnclearLog":        {variable: "TRANSPARENCY_LOG=no", want: "takes true or false"},
		"TagIsBehind":       {change: func(t *testing.T, f folder) { f.commit(t) }, want: "is on another commit"},
		"ChangedFile":       {change: func(t *testing.T, f folder) { f.write(t, "LICENSE", "") }, want: "M LICENSE"},
		"UntrackedFile":     {change: func(t *testing.T, f folder) { f.write(t, "new.go", "") }, want: "?? new.go"},
	} {
		t.Run(name, func(t *testing.T) {
			repository := taggedCopy(t, "Makefile", "LICENSE", "hack")
			repository.run(t, "make", append(good, "check-release")...)
			args := slices.Clone(good)
			if tc.change != nil {
				tc.change(t, repository)
			} else {
				args = append(args, tc.variable)
			}
			repository.fails(t, tc.want, "make", append(args, "release")...)
		})
	}
}
