package provider

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/xhit/go-str2duration/v2"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A flagValue is a kingpin.Value whose errors name the flag, as kingpin's own do not.
type flagValue[T any] struct {
	flag   *kingpin.FlagClause
	target *T
	parse  func(string) (T, error)
}

func bind[T any](target *T, parse func(string) (T, error), flag *kingpin.FlagClause) {
	flag.SetValue(flagValue[T]{flag: flag, target: target, parse: parse})
}

func (v flagValue[T]) Set(given string) error {
	parsed, err := v.parse(strings.TrimSpace(given))
	if err != nil {
		return badValue(v.flag.Model(), given, err)
	}
	*v.target = parsed
	return nil
}

func (v flagValue[T]) String() string { return fmt.Sprint(*v.target) }

func (v flagValue[T]) IsBoolFlag() bool {
	_, isBool := any(v.target).(*bool)
	return isBool
}

func badValue(flag *kingpin.FlagModel, given string, want error) error {
	source := "--" + flag.Name
	if given != "" && os.Getenv(flag.Envar) == given {
		source = fmt.Sprintf("%s (%s)", flag.Envar, source)
	}
	return fmt.Errorf("%s cannot be %q: %w", source, given, want)
}

func text(s string) (string, error) { return s, nil }

func boolean(s string) (bool, error) {
	b, err := strconv.ParseBool(s)
	if err != nil {
		return false, errors.New("give true or false")
	}
	return b, nil
}

func atLeast(least time.Duration) func(string) (time.Duration, error) {
	return func(s string) (time.Duration, error) {
		d, err := str2duration.ParseDuration(s) // It also takes days, as kingpin does.
		if err != nil || d < least {
			return 0, fmt.Errorf("give a duration such as 30s or 10m, of at least %s", least)
		}
		return d, nil
	}
}

func between(least, most int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		return n, nil
	}
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(s string) (string, error) {
		if s = strings.ToLower(s); !slices.Contains(choices, s) {
			return "", fmt.Errorf("give one of %s", strings.Join(choices, ", "))
		}
		return s, nil
	}
}

func ipAddress(s string) (string, error) {
	if s != "" && net.ParseIP(s) == nil {
		return "", errors.New("give an IP address")
	}
	return s, nil
}

// listenAddress returns "" for an address that turns its server off.
func listenAddress(s string) (string, error) {
	if s == "" || s == "0" {
		return "", nil
	}
	_, port, err := net.SplitHostPort(s)
	if err == nil {
		_, err = between(0, maxPort)(port)
	}
	if err != nil {
		return "", errors.New("give HOST:PORT, :PORT, or 0 to turn it off")
	}
	return s, nil
}

func namespaceName(s string) (string, error) {
	if len(validation.IsDNS1123Label(s)) > 0 {
		return "", errors.New("give the name of a Kubernetes namespace")
	}
	return s, nil
}
