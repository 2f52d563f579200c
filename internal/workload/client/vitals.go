package client

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/health"
)

const (
	// maxPagesOfPods bounds the list of the pods that have no node, and that of a suspect's pods.
	maxPagesOfPods = 10
	// patienceForVitals is short, since the same pass may have a cancel or a rollback to send.
	patienceForVitals = 750 * time.Millisecond
	// pollsOfOldVitals is how long a reading stands in for the next one, while that is on its way.
	pollsOfOldVitals = 2
)

// A watchKey tells the readings for one change from those for any other.
type watchKey struct {
	cluster gke.ClusterName
	pools   string
	takenAt int64
}

type vitalsRead = sharedRead[string, *health.Vitals]

// Vitals looks at the Nodes that a change has reached, and at the pods on them. The reading is no
// older than maxAge, unless the cluster is slow: a caller waits only briefly, and then gets the last
// reading, or a Pending error.
func (c *Client) Vitals(ctx context.Context, cluster gke.ClusterName, question health.Question, maxAge time.Duration) (*health.Vitals, error) {
	baseline := question.Baseline
	key := watchKey{cluster: cluster, pools: strings.Join(baseline.Pools, ","), takenAt: baseline.TakenAt.Unix()}
	// A further step of the same change can alter which Nodes count as changed.
	epoch := fmt.Sprint(baseline.Reach, baseline.NewestOldNode.Unix())
	oldest := pollsOfOldVitals * max(question.Patience.Poll, time.Second)

	c.mu.Lock()
	state, shared := c.stateOf(cluster), &vitalsRead{}
	if known, found := c.watches.Get(key); found {
		shared = known.(*vitalsRead) // The cache holds nothing else.
	}
	c.keep(state)
	c.watches.Set(key, shared, oldest+maxListTime)
	last := shared.last
	if last.serves(c.options, epoch, maxAge) {
		c.mu.Unlock()
		return last.value, last.err
	}
	running := shared.start(ctx, c, epoch, func(ctx context.Context) (*health.Vitals, error) { return c.readVitals(ctx, state, question) })
	c.mu.Unlock()

	patience := patienceForVitals
	if c.options.Patient {
		patience = forever
	}
	switch err := await(ctx, running.done, running.began, patience); {
	case err == nil && running.epoch == epoch:
		return running.value, running.err
	case last.serves(c.options, epoch, oldest):
		return last.value, last.err
	}
	return nil, errPending
}

// readVitals asks for as little as will do. The API server has an index of the pods on each node,
// so the cost does not grow with the rest of the cluster.
func (c *Client) readVitals(ctx context.Context, state *clusterState, question health.Question) (*health.Vitals, error) {
	var vitals *health.Vitals
	err := c.visit(ctx, state, func(s *session) error {
		vitals = health.NewVitals(question, c.options.Clock.Now())
		ofPools := nodesOf(question.Baseline.Pools)
		if err := list(ctx, s, ofPools, func(page *corev1.NodeList) error { vitals.AddNodes(page.Items); return nil }); err != nil {
			return err
		}

		const noNode = ""
		for _, node := range append(vitals.NodesToRead(), noNode) {
			onNode := pods
			onNode.fieldSelector = fields.OneTermEqualSelector("spec.nodeName", node).String() + "," + pods.fieldSelector
			if err := listSomePods(ctx, s, onNode, func(page *corev1.PodList) { vitals.AddPods(page.Items) }); err != nil {
				return err
			}
		}

		for _, suspect := range vitals.Suspects() {
			ofSuspect := pods
			ofSuspect.path = "/api/v1/namespaces/" + url.PathEscape(suspect.Workload.Namespace) + "/pods"
			ofSuspect.labelSelector = suspect.Selector
			add := func(page *corev1.PodList) { vitals.AddSiblings(suspect, page.Items, page.Continue == "") }
			if err := listSomePods(ctx, s, ofSuspect, add); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return vitals, nil
}

var errEnough = errors.New("enough pages have been read")

// listSomePods hands over up to maxPagesOfPods pages.
func listSomePods(ctx context.Context, s *session, what resource, add func(*corev1.PodList)) error {
	pages := 0
	err := list(ctx, s, what, func(page *corev1.PodList) error {
		add(page)
		if pages++; pages == maxPagesOfPods {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
