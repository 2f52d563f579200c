package orphans

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// Labels on the ledger's ConfigMaps.
const (
	// LabelLedger marks a ConfigMap as an entry.
	LabelLedger = "provider-gke/ledger"
	// LabelOrphaned is "true" on an entry whose pool has no owner.
	LabelOrphaned = "provider-gke/orphaned"
)

// format is the version of the entries that this code reads and writes.
const format = 1

// An entry is what the ledger knows about one pool. It is a comparable value.
type entry struct {
	// pool is the real name. It differs from externalName after a replacement.
	pool         gke.PoolName
	externalName string
	owner        objectindex.Ref
	config       connection.ConfigRef
	recordedAt   time.Time
	// nonce is the stamp that the pool was created with, if any.
	nonce string
	// entryUID is the UID that the ConfigMap had when we made it. A copy from a
	// backup has another.
	entryUID types.UID
	consent
	// keep says why the pool must never be collected, whatever else is true.
	keep reason
	report
}

// A consent is what the owner last allowed.
type consent struct {
	deletable, paused, collect bool
	// updatable is set if the owner's policies allowed an update, and waivesPDBs if its spec asked for a
	// deletion that ignores PodDisruptionBudgets. Only a collection needs them, so they are set only along with collect.
	updatable, waivesPDBs bool
}

// A report is what the sweep last found. It is zero while the pool has an owner.
type report struct {
	orphanedSince time.Time
	// collectableSince starts again whenever anything speaks against deletion.
	collectableSince time.Time
	nodes, verdict   string
}

// textDeleting is the one verdict that is read back, so it must never change.
const textDeleting = "Being deleted"

func (r report) deletionSent() bool { return r.verdict == textDeleting }

func entryName(pool gke.PoolName) string {
	sum := sha256.Sum256([]byte(pool.String()))
	return "provider-gke-pool-" + hex.EncodeToString(sum[:12])
}

func (e entry) lineage() gke.PoolName { return e.pool.ClusterName.Pool(e.externalName) }

func (e entry) answersTo(name gke.PoolName) bool { return name == e.pool || name == e.lineage() }

func (e entry) orphaned() bool { return !e.orphanedSince.IsZero() }

// encode returns a ConfigMap's data. Its keys are flat so that kubectl can show
// them as columns. An empty value stands for no key.
func (e entry) encode() map[string]string {
	config, _ := json.Marshal(e.config) // Strings and a bool always encode.
	return map[string]string{
		"format":           strconv.Itoa(format),
		"cluster":          e.pool.ClusterName.String(),
		"pool":             e.pool.Pool,
		"externalName":     e.externalName,
		"owner":            e.owner.Path(),
		"ownerUID":         string(e.owner.UID),
		"providerConfig":   string(config),
		"recordedAt":       formatTime(e.recordedAt),
		"nonce":            e.nonce,
		"entryUID":         string(e.entryUID),
		"deletable":        strconv.FormatBool(e.deletable),
		"paused":           strconv.FormatBool(e.paused),
		"collect":          strconv.FormatBool(e.collect),
		"updatable":        formatOptionalFlag(e.updatable),
		"waivesPDBs":       formatOptionalFlag(e.waivesPDBs),
		"keep":             string(e.keep),
		"orphanedSince":    formatTime(e.orphanedSince),
		"collectableSince": formatTime(e.collectableSince),
		"nodes":            e.nodes,
		"verdict":          e.verdict,
	}
}

// decodeEntry is strict: a default for a damaged key would be a guess.
func decodeEntry(name string, data map[string]string) (entry, error) {
	switch version, err := strconv.Atoi(data["format"]); {
	case err == nil && version > format:
		return entry{}, fmt.Errorf("it has format %d and this provider reads format %d", version, format)
	case version != format:
		return entry{}, errors.New(`key "format" is missing or malformed`)
	}
	d := decoder{data: data}
	e := entry{
		externalName: d.text("externalName"),
		owner:        objectindex.Ref{UID: types.UID(d.text("ownerUID"))},
		recordedAt:   d.time("recordedAt"),
		nonce:        data["nonce"],
		entryUID:     types.UID(data["entryUID"]),
		consent: consent{
			deletable: d.flag("deletable"), paused: d.flag("paused"), collect: d.flag("collect"),
			updatable: d.optionalFlag("updatable"), waivesPDBs: d.optionalFlag("waivesPDBs"),
		},
		keep: reason(data["keep"]),
		report: report{
			orphanedSince: d.time("orphanedSince"), collectableSince: d.time("collectableSince"),
			nodes: data["nodes"], verdict: data["verdict"],
		},
	}
	e.owner.Name = d.text("owner")
	if namespace, name, ok := strings.Cut(e.owner.Name, "/"); ok {
		d.require("owner", namespace != "" && name != "" && !strings.Contains(name, "/"))
		e.owner.Namespace, e.owner.Name = namespace, name
	}
	d.require("providerConfig", json.Unmarshal([]byte(data["providerConfig"]), &e.config) == nil && e.config.Name != "")
	cluster, err := gke.ParseClusterName(data["cluster"])
	d.require("cluster", err == nil)
	e.pool = cluster.Pool(d.text("pool"))
	if d.err != nil {
		return entry{}, d.err
	}
	if entryName(e.pool) != name {
		return entry{}, errors.New("its name is not that of the pool it holds")
	}
	return e, nil
}

// A decoder keeps the first fault that it meets.
type decoder struct {
	data map[string]string
	err  error
}

func (d *decoder) require(key string, ok bool) {
	if !ok && d.err == nil {
		d.err = fmt.Errorf("key %q is missing or malformed", key)
	}
}

func (d *decoder) text(key string) string {
	d.require(key, d.data[key] != "")
	return d.data[key]
}

func (d *decoder) flag(key string) bool {
	on, err := strconv.ParseBool(d.data[key])
	d.require(key, err == nil)
	return on
}

// optionalFlag is false if the key is absent.
func (d *decoder) optionalFlag(key string) bool { return d.data[key] != "" && d.flag(key) }

func formatOptionalFlag(on bool) string {
	if !on {
		return ""
	}
	return "true"
}

func (d *decoder) time(key string) time.Time {
	t, err := time.Parse(time.RFC3339, d.data[key])
	d.require(key, err == nil || d.data[key] == "")
	return t
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// roundUp rounds t up to the whole seconds of an entry, so that no wait is cut short.
func roundUp(t time.Time) time.Time { return t.UTC().Add(time.Second - 1).Truncate(time.Second) }
