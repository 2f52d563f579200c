// Package generate regenerates the API types, controller setup, CRDs and field
// reference. Run it with make generate.
package generate

//go:generate go run ../cmd/generator ..
