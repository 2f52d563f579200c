package gkesim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// An effect is what changing a field does to a pool's nodes.
type effect int

const (
	inPlace    effect = iota
	bySurge           // Nodes are rebuilt, always by surge.
	byStrategy        // Nodes are rebuilt as the pool's upgrade settings say.
)

// A poolField is a field of the update request, and where it lands in the pool.
type poolField struct {
	path   string
	effect effect
	inner  string // The part of a wrapper that holds the value.
}

var poolFields = map[string]poolField{
	"accelerators":           {path: "config.accelerators", effect: bySurge},
	"bootDisk":               {path: "config.bootDisk", effect: byStrategy},
	"confidentialNodes":      {path: "config.confidentialNodes", effect: bySurge},
	"consolidationDelay":     {path: "config.consolidationDelay"},
	"containerdConfig":       {path: "config.containerdConfig", effect: bySurge},
	"diskSizeGb":             {path: "config.bootDisk.sizeGb", effect: byStrategy},
	"diskType":               {path: "config.bootDisk.diskType", effect: byStrategy},
	"fastSocket":             {path: "config.fastSocket", effect: bySurge},
	"flexStart":              {path: "config.flexStart", effect: bySurge},
	"gcfsConfig":             {path: "config.gcfsConfig", effect: bySurge},
	"gvnic":                  {path: "config.gvnic", effect: bySurge},
	"image":                  {path: "config.nodeImageConfig.image", effect: byStrategy},
	"imageProject":           {path: "config.nodeImageConfig.imageProject", effect: byStrategy},
	"imageType":              {path: "config.imageType", effect: byStrategy},
	"kubeletConfig":          {path: "config.kubeletConfig", effect: bySurge},
	"labels":                 {path: "config.labels", inner: "labels"},
	"linuxNodeConfig":        {path: "config.linuxNodeConfig", effect: bySurge},
	"locations":              {path: "locations"},
	"loggingConfig":          {path: "config.loggingConfig", effect: bySurge},
	"machineType":            {path: "config.machineType", effect: byStrategy},
	"maintenancePolicy":      {path: "maintenancePolicy"},
	"maxRunDuration":         {path: "config.maxRunDuration", effect: bySurge},
	"nodeDrainConfig":        {path: "nodeDrainConfig"},
	"nodeNetworkConfig":      {path: "networkConfig", effect: bySurge},
	"nodeVersion":            {path: "version", effect: byStrategy},
	"queuedProvisioning":     {path: "queuedProvisioning"},
	"resourceLabels":         {path: "config.resourceLabels", effect: bySurge, inner: "labels"},
	"resourceManagerTags":    {path: "config.resourceManagerTags"},
	"storagePools":           {path: "config.storagePools", effect: byStrategy},
	"tags":                   {path: "config.tags", inner: "tags"},
	"taintConfig":            {path: "config.taintConfig"},
	"taints":                 {path: "config.taints", inner: "taints"},
	"upgradeSettings":        {path: "upgradeSettings"},
	"windowsNodeConfig":      {path: "config.windowsNodeConfig", effect: bySurge},
	"workloadMetadataConfig": {path: "config.workloadMetadataConfig", effect: bySurge},
}

// A poolChange is an accepted change, on its way into a pool.
type poolChange struct {
	kind            string
	edit            func(Doc)
	rolls           bool
	followsStrategy bool
	relocates       bool
	// paths are the settings that reach a node only when it is rebuilt.
	paths []string
}

func (s *Sim) updatePool(p *pool, body Doc) (any, error) {
	settings := s.settings(p.ref)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(body)), func(name string) bool { return poolFields[name].path == "" })
	if len(names) == 0 {
		return nil, badRequest("At least one of ['%s'] must be specified.", snake(strings.Join(slices.Sorted(maps.Keys(poolFields)), "', '")))
	}
	if err := cmp.Or(checkEtag(text(body, "etag"), text(p.doc, "etag")), p.checkUpdate(body, settings)); err != nil {
		return nil, err
	}
	if has(body, "nodeVersion") {
		version, err := resolveNodeVersion(text(body, "nodeVersion"), p.cluster, settings)
		if err != nil {
			return nil, err
		}
		body["nodeVersion"] = version
	}
	strongest := inPlace
	for _, name := range names {
		strongest = max(strongest, poolFields[name].effect)
	}
	names = slices.DeleteFunc(names, settings.ignores)
	if settings.FirstFieldOnly {
		names = names[:min(len(names), 1)]
	}
	var paths []string
	for _, name := range names {
		if poolFields[name].effect != inPlace {
			paths = append(paths, poolFields[name].path)
		}
	}
	return s.changePool(p, poolChange{
		kind: upgradeNodes, paths: paths,
		// With new locations, the other changes reach only nodes that are added later.
		rolls:           strongest != inPlace && !has(body, "locations"),
		followsStrategy: strongest == byStrategy,
		relocates:       has(body, "locations"),
		edit: func(d Doc) {
			for _, name := range names {
				applyPoolField(d, name, body, settings)
			}
			s.dateExclusion(p, d)
		},
	})
}

func applyPoolField(d Doc, name string, body Doc, settings Settings) {
	field := poolFields[name]
	value := get(body, strings.TrimSuffix(name+"."+field.inner, "."))
	switch name {
	case "bootDisk":
		overlay(d, field.path, object(body, name))
	case "nodeNetworkConfig":
		for _, key := range []string{"enablePrivateNodes", "networkPerformanceConfig", "datapathProvider"} {
			if changed := get(body, name+"."+key); changed != nil {
				set(d, field.path+"."+key, changed)
			}
		}
	case "kubeletConfig", "linuxNodeConfig", "containerdConfig":
		if !settings.MergeBlocks || len(object(body, name)) == 0 {
			set(d, field.path, nil)
		}
		overlay(d, field.path, object(body, name))
		if name == "kubeletConfig" {
			// Recorded: the default after an update is not the one at creation.
			fill(d, field.path+".maxParallelImagePulls", 3.0)
		}
	case "flexStart":
		flag(d, field.path, isTrue(body, name))
	default:
		set(d, field.path, value)
	}
}

// overlay replaces the fields of a block that the change has, and keeps the rest.
func overlay(d Doc, path string, change Doc) {
	fill(d, path, Doc{})
	maps.Copy(object(d, path), cloneDoc(change))
}

// changePool checks the pool that a change would give, and starts its operation.
func (s *Sim) changePool(p *pool, change poolChange) (any, error) {
	settings := s.settings(p.ref)
	after := p.after(change, settings)
	if err := cmp.Or(p.check(after, settings), checkArchitecture(p.doc, after)); err != nil {
		return nil, err
	}
	if change.rolls && change.followsStrategy {
		if err := p.checkStrategyCanRun(); err != nil {
			return nil, err
		}
	}
	if problem := bootDiskProblem(after); problem != "" && change.rolls {
		// GKE takes the request. Compute then fails to make the first machine, and the pool stays as it was.
		return s.begin(&operation{ref: p.ref, cluster: p.cluster, kind: change.kind, doom: problem})
	}
	reply, err := s.begin(s.poolOperation(p, change))
	if err != nil {
		return nil, err
	}
	s.disrupt(p, p.moveTo(items[string](after, "locations")))
	s.disrupt(p, p.retaint(items[Doc](after, "config.taints")))
	facts := s.factsOf(p.ref)
	facts.Updated++
	if change.rolls {
		facts.Rolled++
		s.disrupt(p, p.rebuild(change.followsStrategy))
	}
	return reply, nil
}

func (p *pool) after(change poolChange, settings Settings) Doc {
	doc := cloneDoc(p.doc)
	p.disown(doc, settings)
	change.edit(doc)
	p.complete(doc, settings)
	return doc
}
