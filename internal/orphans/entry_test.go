package orphans

import (
	"maps"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// successor is the entry of a pool that replaced one called web.
var successor = entry{
	pool:         gke.ClusterName{Project: "p", Location: "us-central1", Cluster: "c"}.Pool("web-2"),
	externalName: "web",
	owner:        objectindex.Ref{ObjectKey: client.ObjectKey{Namespace: "team", Name: "web"}, UID: "owner"},
	config:       connection.ConfigRef{Kind: "ProviderConfig", Namespace: "team", Name: "default"},
	recordedAt:   time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC),
	nonce:        "nonce",
	entryUID:     "entry",
	consent:      consent{deletable: true, collect: true},
}

// Entries are compared with ==, so a field that did not come back exactly would
// cause a write on every pass.
func TestEntrySurvivesStorage(t *testing.T) {
	reported := successor
	reported.owner.Namespace, reported.keep, reported.paused = "", adopted, true
	reported.updatable, reported.waivesPDBs = true, true
	reported.report = report{orphanedSince: roundUp(time.Now()), collectableSince: roundUp(time.Now()), nodes: "3", verdict: "Kept"}
	for _, want := range []entry{successor, reported} {
		if got, err := decodeEntry(entryName(want.pool), want.encode()); err != nil || got != want {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
}

// An entry is a ConfigMap that people can edit. Whatever is accepted must be kept as it was read.
func FuzzEntry(f *testing.F) {
	for key, value := range successor.encode() {
		f.Add(key, value)
	}
	f.Add("orphanedSince", "2027-01-04T09:00:00Z")
	f.Fuzz(func(t *testing.T, key, value string) {
		data, name := successor.encode(), entryName(successor.pool)
		data[key] = value
		read, err := decodeEntry(name, data)
		if err != nil {
			return
		}
		if read.pool != successor.pool {
			t.Errorf("%s=%q turns the entry to pool %s", key, value, read.pool)
		}
		if again, err := decodeEntry(name, read.encode()); err != nil || !maps.Equal(again.encode(), read.encode()) {
			t.Errorf("%s=%q: %+v reads back as %+v, %v", key, value, read, again, err)
		}
	})
}

func TestDamagedEntriesNameTheirFault(t *testing.T) {
	cases := []struct{ key, value, want string }{
		{"format", "2", "has format 2"},
		{"format", "", `"format"`},
		{"cluster", "c", `"cluster"`},
		{"pool", "other", "its name is not"},
		{"externalName", "", `"externalName"`},
		{"owner", "", `"owner"`},
		{"owner", "/web", `"owner"`},
		{"owner", "team/", `"owner"`},
		{"owner", "team/a/b", `"owner"`},
		{"ownerUID", "", `"ownerUID"`},
		{"providerConfig", "{", `"providerConfig"`},
		{"deletable", "yes", `"deletable"`},
		{"updatable", "yes", `"updatable"`},
		{"paused", "", `"paused"`},
		{"collect", "", `"collect"`},
		{"collectableSince", "yesterday", `"collectableSince"`},
	}
	for _, tc := range cases {
		data := maps.Clone(successor.encode())
		data[tc.key] = tc.value
		if got, err := decodeEntry(entryName(successor.pool), data); err == nil || !strings.Contains(err.Error(), tc.want) || got != (entry{}) {
			t.Errorf("%s=%q: got %+v, %v; want an error with %s", tc.key, tc.value, got, err, tc.want)
		}
	}
}
