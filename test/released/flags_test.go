package released

import (
	"fmt"
	"io"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/provider"
	"github.com/providergke/provider-gke/test/harness"
)

var (
	// flagHelp matches a flag's short form, the [no-] of a boolean, its name, its
	// default, and its help with the lines that continue it.
	flagHelp = regexp.MustCompile(`(?m)^  (?:-(\w), |    )--(\[no-\])?([\w-]+)(?:=(\S*))?(.*(?:\n {8}.*)*)`)
	variable = regexp.MustCompile(`\$(\w+)`)
)

func TestFlagsAndTheirDefaultsStay(t *testing.T) {
	help := exec.CommandContext(t.Context(), harness.Binary(t), "--help")
	help.Env = []string{}
	out, err := help.CombinedOutput()
	must(t, err)

	var lines []string
	for _, match := range flagHelp.FindAllStringSubmatch(string(out), -1) {
		short, boolean, flag, fallback := match[1], match[2] != "", "--"+match[3], strings.Trim(match[4], `"`)
		if short != "" {
			lines = append(lines, flag+" is also -"+short)
		}
		for _, name := range variable.FindAllStringSubmatch(match[5], -1) {
			lines = append(lines, flag+" is also $"+name[1])
			t.Setenv(name[1], "")
		}
		switch {
		case flag == "--help", flag == "--version":
			lines = append(lines, flag)
		case boolean:
			lines = append(lines, fmt.Sprintf("%s=%t", flag, onByDefault(t, flag)))
		default:
			lines = append(lines, flag+"="+fallback)
		}
	}
	holdList(t, "flags.txt", lines)
}

// onByDefault tells what the help does not: whether giving a boolean flag changes nothing.
func onByDefault(t *testing.T, flag string) bool {
	t.Helper()
	without, err := provider.ParseFlags(nil, io.Discard)
	must(t, err)
	with, err := provider.ParseFlags([]string{flag}, io.Discard)
	must(t, err)
	return reflect.DeepEqual(with, without)
}
