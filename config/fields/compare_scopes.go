package fields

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

var sameScopes = &Comparison{
	Doc:   "as a set, with short scope names expanded",
	Equal: bySet(func(wanted, live string) bool { return scopeURL(wanted) == scopeURL(live) }),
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
