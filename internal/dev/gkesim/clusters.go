package gkesim

import (
	"cmp"
	"encoding/json"
	"slices"
)

func (s *Sim) getCluster(c *call) (any, error) {
	cl, err := s.findCluster(c.Ref)
	if err != nil {
		return nil, err
	}
	return cl.viewFor(c).render(), nil
}

func (s *Sim) listClusters(c *call) (any, error) {
	if c.Fault == FaultMissingZones {
		return missingZones(c), nil
	}
	var list []json.RawMessage
	for _, cl := range s.clustersIn(c.listScope()) {
		list = append(list, cl.view().render())
	}
	return listReply(Doc{}, "clusters", list), nil
}

func (s *Sim) createCluster(c *call) (any, error) {
	doc := object(c.body, "cluster")
	if !has(doc, "nodePools") && number(doc, "initialNodeCount") <= 0 && !isTrue(doc, "autopilot.enabled") {
		return nil, badRequest("Cluster.initial_node_count must be greater than zero.")
	}
	if err := checkNewCluster(doc); err != nil {
		return nil, err
	}
	// Recorded: a new cluster has this add-on even if the request turns it off.
	set(doc, "addonsConfig.gcePersistentDiskCsiDriverConfig.enabled", true)
	cl, err := s.newCluster(c.WithPool(""), doc)
	if err != nil {
		return nil, err
	}
	show := func(status, message, activity string) {
		cl.edit(func(d Doc) { setHealth(d, status, message) })
		for _, p := range cl.pools {
			s.setActivity(p, activity)
		}
	}
	for _, p := range cl.pools {
		s.factsOf(p.ref).Created++
	}
	show(provisioning, "", provisioning)
	return s.launch(&operation{
		ref: cl.ref, cluster: cl, kind: "CREATE_CLUSTER",
		abandon: func(message string) { show(failed, message, "") },
		succeed: func() (problem string) {
			for _, p := range cl.pools {
				problem = cmp.Or(problem, s.provision(p))
			}
			if problem != "" {
				show(failed, problem, "")
				return problem
			}
			show(running, "", "")
			return ""
		},
	}), nil
}

// checkNewCluster refuses pairs that a running cluster may show, and a request may not have.
func checkNewCluster(d Doc) error {
	endpointSubnetwork := has(d, ipConfig+".privateEndpointSubnetwork") || has(d, privateConfig+".privateEndpointSubnetwork")
	return cmp.Or(
		unless(!endpointSubnetwork || !has(d, privateConfig+".masterIpv4CidrBlock"), "When masterIpv4Cidr is set, privateEndpointSubnetwork must be unset."),
		unless(!isTrue(d, "ipAllocationPolicy.createSubnetwork") || !has(d, "subnetwork"), "Cannot both create a subnetwork and use an existing one."),
	)
}

// newCluster checks a cluster, fills in its defaults and adds it with its pools.
func (s *Sim) newCluster(ref Ref, doc Doc) (*cluster, error) {
	version, versionErr := resolveVersion(text(doc, "initialClusterVersion"), "")
	ca, caErr := certificatePEM(clusterCertificate)
	if err := cmp.Or(
		checkName("Cluster", ref.Cluster),
		unless(ref.region() != "", "Location %q does not exist.", ref.Location),
		unless(!has(doc, "nodePools") || !has(doc, "initialNodeCount") && !has(doc, "nodeConfig"),
			"It's invalid to specify both cluster.node_pools and cluster.initial_node_count or cluster.node_config."),
		versionErr, caErr,
	); err != nil {
		return nil, err
	}
	if s.clusters[ref] != nil {
		return nil, alreadyExists(ref)
	}
	specs := initialPools(doc)
	cl := &cluster{ref: ref, doc: doc}
	cl.fillCreateDefaults(version, ca, s.options.Now(), s.nextSerial())
	cl.edit(cl.complete)
	if err := cl.check(cl.doc); err != nil {
		return nil, err
	}
	for _, spec := range specs {
		p, err := s.preparePool(cl, spec)
		if err != nil {
			s.removeCluster(cl)
			return nil, err
		}
		s.insertPool(p)
	}
	s.clusters[ref] = cl
	return cl, nil
}

// initialPools takes the pools out of a create request, in either of its forms.
func initialPools(doc Doc) []Doc {
	specs := items[Doc](doc, "nodePools")
	if len(specs) == 0 && (has(doc, "initialNodeCount") || isTrue(doc, "autopilot.enabled")) {
		spec := Doc{"name": "default-pool"}
		set(spec, "initialNodeCount", doc["initialNodeCount"])
		set(spec, "config", doc["nodeConfig"])
		if isTrue(doc, "autopilot.enabled") {
			set(spec, "config.serviceAccount", get(doc, provisioningDefaults+".serviceAccount"))
		}
		specs = []Doc{spec}
	}
	delete(doc, "nodePools")
	delete(doc, "nodeConfig")
	return specs
}

func (cl *cluster) check(d Doc) error {
	zones := items[string](d, "locations")
	workloadPool := text(d, "workloadIdentityConfig.workloadPool")
	return cmp.Or(
		checkZones(cl.ref, zones),
		unless(cl.ref.Location == cl.ref.region() || slices.Contains(zones, cl.ref.Location), "Cluster.locations must include the cluster's own zone %q.", cl.ref.Location),
		checkResourceLabels(object(d, "resourceLabels")),
		unless(workloadPool == "" || workloadPoolPattern.MatchString(workloadPool), "Workload pool %q must have the form PROJECT.svc.id.goog.", workloadPool),
	)
}

func (s *Sim) deleteCluster(c *call) (any, error) {
	cl, err := s.findCluster(c.Ref)
	if err != nil {
		return nil, err
	}
	status := cl.doc["status"]
	return s.begin(&operation{
		ref: cl.ref, cluster: cl, kind: "DELETE_CLUSTER",
		enter:   func(int) { cl.edit(func(d Doc) { d["status"] = stopping }) },
		abandon: func(string) { cl.edit(func(d Doc) { d["status"] = status }) },
		succeed: always(func() { s.removeCluster(cl) }),
	})
}

func (s *Sim) removeCluster(cl *cluster) {
	for _, p := range cl.pools {
		s.dropGroups(p.allGroups()...)
	}
	cl.api.close()
	delete(s.clusters, cl.ref)
}
