package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/fatih/color"

	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
)

var actionColours = map[forecast.Action]color.Attribute{
	forecast.Create: color.FgGreen, forecast.Update: color.FgYellow, forecast.Replace: color.FgRed, forecast.Delete: color.FgRed, forecast.Blocked: color.FgRed,
}

// Text writes a forecast for a terminal or a log.
func Text(w io.Writer, f *forecast.Forecast, coloured bool) error {
	paint := func(s string, attributes ...color.Attribute) string {
		if !coloured {
			return s
		}
		c := color.New(attributes...)
		c.EnableColor()
		return c.Sprint(s)
	}
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, paint(headline(f), color.Bold))
	for _, a := range alerts(f) {
		fmt.Fprintf(out, "  %s %s\n", paint("! "+a.what+":", color.FgRed), a.list(text.Line))
	}
	block := func(title string, colour color.Attribute, lines []line) {
		fmt.Fprintf(out, "\n%s\n", paint(title, colour, color.Bold))
		for _, l := range lines {
			if l.grave {
				l.text = paint(l.text, color.FgRed)
			}
			fmt.Fprintf(out, "    %s\n", l.text)
		}
	}
	for _, r := range f.Rollouts {
		block(rolloutTitle(r), color.FgCyan, rolloutDetails(r))
	}
	for _, g := range groups(f.Objects) {
		block(g.title(), actionColours[g[0].Action], g.details())
	}
	for _, unknown := range f.Unknown {
		fmt.Fprintf(out, "\n%s\n", text.Line(unknown))
	}
	return out.Flush()
}
