package gkesim

import (
	"cmp"
	"slices"
)

// standardCluster finds a cluster whose pools clients may touch.
func (s *Sim) standardCluster(ref Ref) (*cluster, error) {
	cl, err := s.findCluster(ref)
	if err == nil && cl.autopilot() {
		return nil, badRequest("Autopilot node pools cannot be accessed or modified.")
	}
	return cl, err
}

func onPool(handle func(*Sim, *pool, Doc) (any, error)) handler {
	return func(s *Sim, c *call) (any, error) {
		if _, err := s.standardCluster(c.Ref); err != nil {
			return nil, err
		}
		p, err := s.findPool(c.Ref)
		if err != nil {
			return nil, err
		}
		return handle(s, p, c.body)
	}
}

func (s *Sim) listPools(c *call) (any, error) {
	cl, err := s.standardCluster(c.Ref)
	if err != nil {
		return nil, err
	}
	return listReply(Doc{}, "nodePools", cl.viewFor(c).poolBodies()), nil
}

func (s *Sim) getPool(c *call) (any, error) {
	cl, err := s.standardCluster(c.Ref)
	if err != nil {
		return nil, err
	}
	for _, p := range cl.viewFor(c).pools {
		if p.name == c.Pool {
			return p.body, nil
		}
	}
	return nil, poolNotFound(c.Pool)
}

func (s *Sim) createPool(c *call) (any, error) {
	cl, err := s.standardCluster(c.Ref)
	if err != nil {
		return nil, err
	}
	p, err := s.preparePool(cl, object(c.body, "nodePool"))
	if err != nil {
		return nil, err
	}
	reply, err := s.begin(&operation{
		ref: p.ref, cluster: cl, kind: "CREATE_NODE_POOL",
		succeed: func() string { return s.settle(p) },
		abandon: func(message string) {
			setHealth(p.doc, failed, message)
			s.setActivity(p, "")
		},
	})
	if err != nil {
		return nil, err
	}
	cl.remember()
	p.activity = provisioning
	s.insertPool(p)
	s.factsOf(p.ref).Created++
	return reply, nil
}

// preparePool checks a new pool and fills in its defaults, without adding it.
func (s *Sim) preparePool(cl *cluster, spec Doc) (*pool, error) {
	doc := cloneDoc(spec)
	p := &pool{ref: cl.ref.WithPool(text(doc, "name")), cluster: cl, doc: doc}
	if err := checkName("Node_pool", p.ref.Pool); err != nil {
		return nil, err
	}
	if cl.pool(p.ref.Pool) != nil {
		return nil, alreadyExists(p.ref)
	}
	version, err := resolveNodeVersion(text(doc, "version"), cl, s.settings(p.ref))
	if err != nil {
		return nil, err
	}
	doc["version"], p.createdAt = version, version
	p.gpuTaint = slices.ContainsFunc(cl.pools, func(other *pool) bool { return gpuType(other.doc) == "" })
	settings := s.settings(p.ref)
	if err := p.checkCreate(settings); err != nil {
		return nil, err
	}
	p.fillCreateDefaults(s.options.Now())
	s.dateExclusion(p, doc)
	p.complete(doc, settings)
	problem := bootDiskProblem(doc)
	return p, cmp.Or(p.check(doc, settings), unless(problem == "", "%s", problem))
}

func (s *Sim) insertPool(p *pool) {
	p.cluster.pools = append(p.cluster.pools, p)
	p.doc["status"] = running
	s.syncGroups(p)
	if p.activity == "" {
		s.provision(p)
	}
	s.touch(p)
}

func (s *Sim) removePool(p *pool) {
	s.dropGroups(p.allGroups()...)
	p.cluster.pools = slices.DeleteFunc(p.cluster.pools, func(other *pool) bool { return other == p })
}

// settle ends an operation's work on a pool, and describes any shortfall.
func (s *Sim) settle(p *pool) (problem string) {
	problem = s.provision(p)
	p.activity = ""
	s.touch(p)
	return problem
}

func (s *Sim) setActivity(p *pool, status string) {
	p.activity = status
	s.publish(p)
}

// always is the ending of an operation that cannot fall short.
func always(finish func()) func() string {
	return func() string {
		finish()
		return ""
	}
}

func (s *Sim) deletePool(p *pool, _ Doc) (any, error) {
	reply, err := s.begin(&operation{
		ref: p.ref, cluster: p.cluster, kind: "DELETE_NODE_POOL",
		enter:   func(int) { s.setActivity(p, stopping) },
		succeed: always(func() { s.removePool(p) }),
		abandon: func(string) { s.setActivity(p, "") },
		nodes:   s.deletionWork(p),
	})
	if err == nil {
		s.factsOf(p.ref).Deleted++
		s.disrupt(p, removal(totalSize(p.groups)))
	}
	return reply, err
}

func setCount(d Doc, count int64) {
	delete(d, "initialNodeCount")
	if count != 0 {
		d["initialNodeCount"] = float64(count)
	}
}

func (s *Sim) setSize(p *pool, body Doc) (any, error) {
	count := number(body, "nodeCount")
	if err := cmp.Or(checkCount(count), checkSliceSize(p.doc, count)); err != nil {
		return nil, err
	}
	op := s.poolOperation(p, poolChange{kind: "SET_NODE_POOL_SIZE", edit: func(Doc) {}})
	if !s.settings(p.ref).ignores("nodeCount") {
		op.nodes = s.shrinkWork(p, count)
		op.succeed = func() string {
			setCount(p.doc, count)
			for _, g := range p.groups {
				g.aim(count)
			}
			return s.settle(p)
		}
	}
	reply, err := s.begin(op)
	if err != nil {
		return nil, err
	}
	facts := s.factsOf(p.ref)
	facts.Resized++
	s.disrupt(p, p.shrinkTo(count))
	if isTrue(p.doc, "autoscaling.enabled") {
		facts.ResizedWhileAutoscaled++
	}
	return reply, nil
}

func (s *Sim) setAutoscaling(p *pool, body Doc) (any, error) {
	return s.replaceBlock(p, updateCluster, "autoscaling", body)
}

func (s *Sim) setManagement(p *pool, body Doc) (any, error) {
	return s.replaceBlock(p, "SET_NODE_POOL_MANAGEMENT", "management", body)
}

func (s *Sim) replaceBlock(p *pool, kind, field string, body Doc) (any, error) {
	if !has(body, field) {
		return nil, badRequest("Must specify %s.", field)
	}
	ignored := s.settings(p.ref).ignores(field)
	return s.changePool(p, poolChange{kind: kind, edit: func(d Doc) {
		if !ignored {
			set(d, field, body[field])
		}
	}})
}
