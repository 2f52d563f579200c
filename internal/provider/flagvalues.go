package provider

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/xhit/go-str2duration/v2"
	"k8s.io/apimachinery/pkg/util/validation"
)

// parsedBy has kong read a field with parse, whose errors say what the field takes.
// kong adds the name of the flag, and of the variable if the value came from one.
func parsedBy[T any](field *T, parse func(string) (T, error)) kong.Option {
	return kong.ValueMapper(field, kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		var given string
		if err := ctx.Scan.PopValueInto("flag", &given); err != nil {
			return err
		}
		value, err := parse(strings.TrimSpace(given))
		if err != nil {
			return fmt.Errorf("%q is not valid: %w", given, err)
		}
		target.Set(reflect.ValueOf(value))
		return nil
	}))
}

// durationOfAtLeast also takes days, which time.ParseDuration does not.
func durationOfAtLeast(least time.Duration) func(string) (time.Duration, error) {
	return func(s string) (time.Duration, error) {
		d, err := str2duration.ParseDuration(s)
		if err != nil || d < least {
			return 0, fmt.Errorf("give a duration such as 30s or 10m, of at least %s", least)
		}
		return d, nil
	}
}

func numberBetween(least, most int) func(string) (int, error) {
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
		choice := strings.ToLower(s)
		if !slices.Contains(choices, choice) {
			return "", fmt.Errorf("give one of %s", strings.Join(choices, ", "))
		}
		return choice, nil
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
		_, err = numberBetween(0, maxPort)(port)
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
