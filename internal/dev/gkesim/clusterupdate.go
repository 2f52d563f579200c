package gkesim

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

func (s *Sim) updateCluster(c *call) (any, error) {
	cl, err := s.findCluster(c.Ref)
	if err != nil {
		return nil, err
	}
	update := object(c.body, "update")
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(update)), func(name string) bool { return name == "etag" || name == "desiredNodePoolId" })
	if err := cmp.Or(checkOneChange(names), checkEtag(text(update, "etag"), text(cl.doc, "etag"))); err != nil {
		return nil, err
	}
	if poolUpdateFields[names[0]] != "" {
		return s.updatePoolThroughCluster(cl, update, names)
	}
	if err := cmp.Or(cl.checkUpdate(update), cl.checkProvisioningLimits(update), cl.checkDNS(update)); err != nil {
		return nil, err
	}
	kind := updateCluster
	if has(update, "desiredMasterVersion") {
		kind = upgradeMaster
		if update["desiredMasterVersion"], err = cl.nextVersion(text(update, "desiredMasterVersion")); err != nil {
			return nil, err
		}
		if err := checkSoak(update); err != nil {
			return nil, err
		}
	}
	names = slices.DeleteFunc(names, s.settings(cl.ref).ignores)
	return s.changeCluster(cl, kind, func(d Doc) {
		minor := minorOf(text(d, "currentMasterVersion"))
		for _, name := range names {
			clusterFields[name](d, update[name])
		}
		// The soak lasts until a request or a driver ends it.
		if has(update, "desiredRollbackSafeUpgrade") && minorOf(text(d, "currentMasterVersion")) > minor {
			d["currentEmulatedVersion"] = fmt.Sprint("1.", minor)
		}
	})
}

// checkUpdate refuses what this cluster cannot take, though another could.
func (cl *cluster) checkUpdate(update Doc) error {
	for _, path := range setByAutopilot {
		if cl.autopilot() && has(update, path) {
			return badRequest("Overriding Autopilot settings is not allowed: %s.", snake(path))
		}
	}
	beyond := func(zones, others []string) bool {
		return slices.ContainsFunc(zones, func(zone string) bool { return !slices.Contains(others, zone) })
	}
	was, is := items[string](cl.doc, "locations"), items[string](update, "desiredLocations")
	return unless(!beyond(was, is) || !beyond(is, was), "Cannot both add and remove locations at the same time.")
}

func checkOneChange(names []string) error {
	if len(names) == 0 {
		return badRequest("Must specify a field to update.")
	}
	together := func(group []string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(group, name) })
	}
	if len(names) > 1 && !slices.ContainsFunc(companions, together) {
		return badRequest("Only one field can be updated at a time, but the request has %v.", names)
	}
	return unless(clusterFields[names[0]] != nil || poolUpdateFields[names[0]] != "", "The simulator cannot update %s.", names[0])
}

func (cl *cluster) nextVersion(alias string) (string, error) {
	version, err := resolveVersion(alias, "")
	if err != nil {
		return "", err
	}
	current := text(cl.doc, "currentMasterVersion")
	minors := minorOf(version) - minorOf(current)
	for _, p := range cl.pools {
		if minors == 1 && minorOf(version)-minorOf(text(p.doc, "version")) > maxSkew {
			return "", badRequest("Master version %q would be more than %d minor versions ahead of node pool %q.", version, maxSkew, p.ref.Pool)
		}
	}
	return version, unless(minors == 0 || minors == 1, "Master cannot be upgraded from %q to %q: it moves up by at most one minor version.", current, version)
}

func (s *Sim) updatePoolThroughCluster(cl *cluster, update Doc, names []string) (any, error) {
	name := text(update, "desiredNodePoolId")
	if name == "" && len(cl.pools) == 1 {
		name = cl.pools[0].ref.Pool
	}
	if name == "" {
		return nil, badRequest("Node_pool_id must be specified.")
	}
	body := Doc{}
	for _, field := range names {
		body[poolUpdateFields[field]] = update[field]
	}
	handle := (*Sim).updatePool
	if has(body, "autoscaling") {
		handle = (*Sim).setAutoscaling
	}
	return onPool(handle)(s, &call{Request: &Request{Ref: cl.ref.WithPool(name)}, body: body})
}

// changeCluster checks the cluster that a change would give, and starts its operation.
func (s *Sim) changeCluster(cl *cluster, kind string, change func(Doc)) (any, error) {
	apply := func(d Doc) {
		change(d)
		cl.complete(d)
	}
	preview := cloneDoc(cl.doc)
	apply(preview)
	if err := cl.check(preview); err != nil {
		return nil, err
	}
	rolls := slices.ContainsFunc(rebuildNodes, func(path string) bool { return !reflect.DeepEqual(get(cl.doc, path), get(preview, path)) })
	op := &operation{ref: cl.ref, cluster: cl, kind: kind, succeed: always(func() {
		zones := items[string](cl.doc, "locations")
		cl.edit(apply)
		if slices.Equal(zones, items[string](cl.doc, "locations")) {
			return
		}
		// New cluster locations move every pool.
		for _, p := range cl.pools {
			set(p.doc, "locations", cl.doc["locations"])
			s.syncGroups(p)
			s.settle(p)
		}
	})}
	if rolls && cl.tracked {
		op.steps, op.nodes = int(cl.view().nodes), s.rebuildWork(op, preview)
	}
	reply, err := s.begin(op)
	if err != nil {
		return nil, err
	}
	newZones := items[string](preview, "locations")
	for _, p := range cl.pools {
		if rolls {
			s.factsOf(p.ref).Rolled++
			s.disrupt(p, p.rebuild(false))
		}
		if !slices.Equal(newZones, items[string](cl.doc, "locations")) {
			s.disrupt(p, p.moveTo(newZones))
		}
	}
	return reply, nil
}

// asUpdate serves a setter that is another spelling of one update field.
func asUpdate(field string) handler {
	return func(s *Sim, c *call) (any, error) {
		update := Doc{}
		set(update, desired(field), c.body[field])
		c.body = Doc{"update": update}
		return s.updateCluster(c)
	}
}

// setField serves a setter that replaces one field, after a check on the live cluster.
func (s *Sim) setField(c *call, field string, value any, check func(live Doc) error) (any, error) {
	cl, err := s.findCluster(c.Ref)
	if err != nil {
		return nil, err
	}
	if err := check(cl.doc); err != nil {
		return nil, err
	}
	ignored := s.settings(cl.ref).ignores(field)
	return s.changeCluster(cl, updateCluster, func(d Doc) {
		if !ignored {
			set(d, field, value)
		}
	})
}

func (s *Sim) setResourceLabels(c *call) (any, error) {
	return s.setField(c, "resourceLabels", c.body["resourceLabels"], func(live Doc) error {
		if sent := c.body["labelFingerprint"]; sent != nil && sent != live["labelFingerprint"] {
			return precondition("Labels could not be set due to fingerprint mismatch.")
		}
		return nil
	})
}

func (s *Sim) setMaintenancePolicy(c *call) (any, error) {
	const version = "maintenancePolicy.resourceVersion"
	return s.setField(c, "maintenancePolicy", c.body["maintenancePolicy"], func(live Doc) error {
		if sent := text(c.body, version); sent != "" && sent != text(live, version) {
			return precondition("Maintenance policy could not be set due to resource version mismatch.")
		}
		return nil
	})
}

func (s *Sim) setNetworkPolicy(c *call) (any, error) {
	return s.setField(c, "networkPolicy", c.body["networkPolicy"], func(live Doc) error {
		return unless(!isTrue(c.body, "networkPolicy.enabled") || !isTrue(live, "addonsConfig.networkPolicyConfig.disabled"),
			"The network policy addon must be enabled before updating the nodes.")
	})
}

func (s *Sim) setLegacyAbac(c *call) (any, error) {
	abac := Doc{}
	flag(abac, "enabled", isTrue(c.body, "enabled"))
	return s.setField(c, "legacyAbac", abac, func(Doc) error { return nil })
}
