package gkesim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultVersion is what a cluster runs unless it asks for another.
const DefaultVersion = "1.33.5-gke.1200"

// maxSkew is how many minor versions nodes may trail the control plane.
const maxSkew = 2

// releases are what aliases resolve to, newest first. They are made up. Any
// full version is accepted, listed or not.
var releases = []string{
	"1.35.5-gke.1400", "1.34.3-gke.1300", DefaultVersion, "1.33.1-gke.1100",
	"1.32.10-gke.50", "1.32.4-gke.100", "1.31.9-gke.900", "1.30.14-gke.800",
}

var (
	fullVersion = regexp.MustCompile(`^(1)\.(\d{1,9})\.(\d{1,9})-gke\.(\d{1,9})$`)
	imageTypes  = strings.Fields("COS_CONTAINERD COS UBUNTU_CONTAINERD UBUNTU WINDOWS_LTSC_CONTAINERD WINDOWS_LTSC CUSTOM_CONTAINERD")
)

func versionParts(version string) (parts [4]int) {
	if m := fullVersion.FindStringSubmatch(version); m != nil {
		for i := range parts {
			parts[i], _ = strconv.Atoi(m[i+1])
		}
	}
	return parts
}

func compareVersions(a, b string) int {
	x, y := versionParts(a), versionParts(b)
	return slices.Compare(x[:], y[:])
}

// resolveVersion expands an alias to the newest release that it fits. Given a
// control plane version, it prefers releases that do not lead it.
func resolveVersion(alias, master string) (string, error) {
	if fullVersion.MatchString(alias) {
		return alias, nil
	}
	if alias == "" || alias == "-" {
		return cmp.Or(master, DefaultVersion), nil
	}
	candidates := releases
	if master != "" {
		allowed := slices.DeleteFunc(slices.Clone(releases), func(v string) bool { return compareVersions(v, master) > 0 })
		candidates = slices.Concat([]string{master}, allowed, releases)
	}
	for _, v := range candidates {
		if alias == "latest" || strings.Contains(alias, ".") && (strings.HasPrefix(v, alias+".") || strings.HasPrefix(v, alias+"-")) {
			return v, nil
		}
	}
	return "", badRequest("Version %q is invalid.", alias)
}

func resolveNodeVersion(alias string, cl *cluster, settings Settings) (string, error) {
	master := text(cl.doc, "currentMasterVersion")
	prefer := master
	if settings.AliasLeads && strings.Contains(alias, ".") {
		prefer = ""
	}
	version, err := resolveVersion(alias, prefer)
	emulated := cmp.Or(text(cl.doc, "currentEmulatedVersion"), master)
	switch {
	case err != nil:
		return "", err
	case minorOf(version) > minorOf(emulated):
		return "", badRequest("Node version %q must not have a greater minor version than master version %q.", version, emulated)
	case compareVersions(version, master) > 0 && !settings.PatchMayLead:
		return "", badRequest("Node version %q must not have a greater version than master version %q.", version, master)
	case minorOf(master)-minorOf(version) > maxSkew:
		return "", badRequest("Node version %q must be within %d minor versions of master version %q.", version, maxSkew, master)
	}
	return version, nil
}

func minorOf(version string) (minor int) {
	_, _ = fmt.Sscanf(version, "1.%d", &minor) // What is no version has none.
	return minor
}

// upgradeInfo serves a cluster's or a pool's. The dates are made up: three minor
// versions a year, of which 1.33 ends on 1 August 2030.
func (s *Sim) upgradeInfo(c *call) (any, error) {
	settings := s.settings(c.Ref)
	cl, err := s.findCluster(c.Ref)
	if err != nil {
		return nil, err
	} else if settings.NoUpgradeInfo {
		return nil, notFound("Method not found.")
	}
	version, limit := text(cl.doc, "currentMasterVersion"), releases[0]
	if c.Pool != "" {
		p, err := s.findPool(c.Ref)
		if err != nil {
			return nil, err
		}
		version, limit = text(p.doc, "version"), version
	}
	// Despite their names, the ends of support are bare dates.
	end := endOfSupport(version, settings)
	info := Doc{
		"autoUpgradeStatus":             []string{"ACTIVE"},
		"endOfStandardSupportTimestamp": end.Format(time.DateOnly),
		"endOfExtendedSupportTimestamp": end.AddDate(0, extendedSupportMonths, 0).Format(time.DateOnly),
	}
	for key, minor := range map[string]int{"patchTargetVersion": minorOf(version), "minorTargetVersion": minorOf(version) + 1} {
		if target, err := resolveVersion(fmt.Sprint("1.", minor), ""); err == nil && compareVersions(target, version) > 0 && compareVersions(target, limit) <= 0 {
			info[key] = target
		}
	}
	return info, nil
}

func (*Sim) serverConfig(*call) (any, error) {
	var channels []Doc
	for _, channel := range enums["ReleaseChannel.channel"][1:] {
		channels = append(channels, Doc{"channel": channel, "defaultVersion": DefaultVersion, "validVersions": releases})
	}
	return Doc{
		"defaultClusterVersion": DefaultVersion, "validMasterVersions": releases, "validNodeVersions": releases,
		"defaultImageType": imageTypes[0], "validImageTypes": imageTypes, "channels": channels,
	}, nil
}

// extendedSupportMonths is how long extended support lasts after standard support.
const extendedSupportMonths = 10

// endOfSupport returns when a version's standard support ends.
func endOfSupport(version string, settings Settings) time.Time {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if end, err := time.Parse(layout, settings.EndOfSupport); err == nil {
			return end
		}
	}
	return time.Date(2030, time.August, 1, 0, 0, 0, 0, time.UTC).AddDate(0, 4*(minorOf(version)-33), 0)
}
