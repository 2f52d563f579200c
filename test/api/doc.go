// Package api tests what make generate wrote, without an API server.
package api
