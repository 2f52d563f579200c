package fields

import "slices"

const scopePrefix = "https://www.googleapis.com/auth/"

// scopeAliases are the short names that Terraform accepts. GKE refuses them.
var scopeAliases = map[string]string{
	"bigquery":              "bigquery",
	"cloud-platform":        "cloud-platform",
	"cloud-source-repos":    "source.full_control",
	"cloud-source-repos-ro": "source.read_only",
	"compute-ro":            "compute.readonly",
	"compute-rw":            "compute",
	"datastore":             "datastore",
	"logging-write":         "logging.write",
	"monitoring":            "monitoring",
	"monitoring-read":       "monitoring.read",
	"monitoring-write":      "monitoring.write",
	"pubsub":                "pubsub",
	"service-control":       "servicecontrol",
	"service-management":    "service.management.readonly",
	"sql":                   "sqlservice",
	"sql-admin":             "sqlservice.admin",
	"storage-full":          "devstorage.full_control",
	"storage-ro":            "devstorage.read_only",
	"storage-rw":            "devstorage.read_write",
	"taskqueue":             "taskqueue",
	"trace":                 "trace.append",
	"useraccounts-ro":       "cloud.useraccounts.readonly",
	"useraccounts-rw":       "cloud.useraccounts",
	"userinfo-email":        "userinfo.email",
}

// addedScopes are those that GKE may add, so that nodes can write logs and metrics.
var addedScopes = []string{scopePrefix + "logging.write", scopePrefix + "monitoring", scopePrefix + "monitoring.write"}

var sameScopes = &Comparison{
	Doc: "as a set, with short scope names expanded; GKE may have logging-write, monitoring and monitoring-write besides",
	Equal: func(wanted, live any, s Sides) bool {
		urls, _ := expandScopes(wanted).([]any)
		shown := expandScopes(live)
		for _, url := range AsStrings(shown) {
			if slices.Contains(addedScopes, url) {
				urls = append(urls, url)
			}
		}
		return asSet.Equal(urls, shown, s)
	},
	Canonical: setForm(scopeURL),
}

// expandScopes is the ToAPI of a list of OAuth scopes.
func expandScopes(v any) any {
	urls := []any{}
	seen := map[string]bool{}
	for _, scope := range AsStrings(v) {
		if url := scopeURL(scope); !seen[url] {
			seen[url] = true
			urls = append(urls, url)
		}
	}
	return urls
}

func scopeURL(scope string) string {
	if name, ok := scopeAliases[scope]; ok {
		return scopePrefix + name
	}
	return scope
}
