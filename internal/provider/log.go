package provider

import (
	"io"
	"log/slog"

	"github.com/go-logr/logr"
)

// logrDebug is where logr's V(1), Crossplane's debug level, falls among slog's levels.
const logrDebug = slog.LevelInfo - 1

// NewLogger returns a logger that writes one JSON object to a line.
func NewLogger(w io.Writer, debug bool) logr.Logger {
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.LevelKey && a.Value.Any() == logrDebug {
			return slog.Any(slog.LevelKey, slog.LevelDebug)
		}
		return a
	}}
	if debug {
		options.Level = logrDebug
	}
	return logr.FromSlogHandler(slog.NewJSONHandler(w, options))
}
