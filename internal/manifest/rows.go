package manifest

import (
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// Row returns a row that code names, because a rule spans several fields. Keep
// it in a package variable: a path that names none then stops every test.
func Row(t *fields.Table, path string) *fields.Field {
	row := t.Row(path)
	if row == nil {
		panic(t.Kind + " has no field " + path)
	}
	return row
}

// Within reports whether path is at or below root.
func Within(path, root string) bool {
	rest, ok := strings.CutPrefix(path, root)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Related reports whether either path is within the other.
func Related(a, b string) bool { return Within(a, b) || Within(b, a) }
