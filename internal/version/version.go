// Package version tells which build of the provider is running.
package version

import "runtime/debug"

// linked is set by the Makefile through the linker's -X flag.
var linked string

// String returns the version that the binary was linked with, else the module
// version that go install recorded, else v0.0.0-dev.
func String() string {
	if linked != "" {
		return linked
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0-dev"
}
