package client

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// A spelling is how an integer is written in JSON. GKE declares its 32-bit integers
// as numbers, and its 64-bit integers as strings.
type spelling int

const (
	asNumber spelling = iota
	asString
)

// An integerField is an integer in a request's body. zz_integers.go lists them all.
type integerField struct {
	// path joins keys with dots. Where it passes a list, it means every item.
	path     string
	spelling spelling
}

// encodeBody returns a request's JSON, with each integer spelt as GKE declares it.
// It keeps every false, 0, empty list and unknown field.
func encodeBody(request gke.Request) ([]byte, error) {
	body := request.Body.Clone()
	for _, integer := range integerFields[request.Method] {
		respellAt(body, integer.path, integer.spelling)
	}
	return json.Marshal(body)
}

// respellAt respells the integers at a path below value, and returns value. It changes
// objects and lists in place.
func respellAt(value any, path string, want spelling) any {
	if items, isList := value.([]any); isList {
		for i, item := range items {
			items[i] = respellAt(item, path, want)
		}
		return items
	}
	if path == "" {
		return respell(value, want)
	}
	key, below, _ := strings.Cut(path, ".")
	object := fields.AsDoc(value)
	if child, isSet := object[key]; isSet {
		object[key] = respellAt(child, below, want)
	}
	return value
}

// respell takes an integer of any Go type, or in a string. It returns any other value
// unchanged, for GKE to judge.
func respell(value any, want spelling) any {
	text, _ := json.Marshal(value) // Encoding the whole body reports the error.
	integer, err := strconv.ParseInt(strings.Trim(string(text), `"`), 10, 64)
	if err != nil {
		return value
	}
	if want == asString {
		return strconv.FormatInt(integer, 10)
	}
	return integer
}
