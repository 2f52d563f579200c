package kubeapi

import (
	"encoding/json"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// This file has the writes of a drain. An evicted pod is created again at once, on the first Node that takes
// pods, and is not Ready until the test says so. No budget is enforced.

// AllowDrain gives every caller the rights to drain, or takes them away. now is the time of the pods that are created.
func (a *API) AllowDrain(isAllowed bool, now func() time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mayDrain, a.now = isAllowed, now
}

// RefuseEvictions has a webhook turn every eviction down. "" ends that.
func (a *API) RefuseEvictions(webhook string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.webhook = webhook
}

// StartPods makes every pod Ready that has a Node.
func (a *API) StartPods() {
	a.EditPods(func(p *corev1.Pod) {
		if p.Spec.NodeName != "" {
			p.Status = running()
		}
	})
}

// write reports false for a request that is no write.
func (a *API) write(w http.ResponseWriter, r *http.Request) bool {
	if r.Method == http.MethodGet {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	body, _ := io.ReadAll(r.Body) // A short body fails to decode.
	var answer any
	status := metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusOK}
	switch {
	case strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews"):
		answer = authorizationv1.SelfSubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: a.mayDrain}}
	case !a.mayDrain:
		status.Code, status.Reason = http.StatusForbidden, metav1.StatusReasonForbidden
	case r.Method == http.MethodPatch:
		if !a.patchNode(path.Base(r.URL.Path), body) {
			status.Code, status.Reason = http.StatusConflict, metav1.StatusReasonConflict
		}
	case a.webhook != "":
		status.Code, status.Message = http.StatusBadRequest, `admission webhook "`+a.webhook+`" denied the request: `+r.Header.Get("Authorization")
	default:
		a.evict(path.Base(path.Dir(r.URL.Path)))
	}
	if status.Code == http.StatusOK {
		status.Status = metav1.StatusSuccess
	}
	if answer == nil {
		answer = status
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(answer) // The client has gone.
	return true
}

func (a *API) patchNode(name string, patch []byte) (isPatched bool) {
	at := slices.IndexFunc(a.nodes, func(n corev1.Node) bool { return n.Name == name })
	if at < 0 {
		return false
	}
	before, _ := json.Marshal(a.nodes[at]) // It is a Node.
	after, err := jsonpatch.MergePatch(before, patch)
	var patched corev1.Node
	if err != nil || json.Unmarshal(after, &patched) != nil || patched.ResourceVersion != a.nodes[at].ResourceVersion {
		return false
	}
	a.version++
	patched.ResourceVersion = strconv.Itoa(a.version)
	a.nodes[at] = patched
	return true
}

func (a *API) evict(name string) {
	at := slices.IndexFunc(a.pods, func(p corev1.Pod) bool { return p.Name == name })
	if at < 0 {
		return
	}
	a.version++
	pod := &a.pods[at]
	pod.UID, pod.CreationTimestamp = types.UID(strconv.Itoa(a.version)), metav1.NewTime(a.now())
	pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending}
	if to := slices.IndexFunc(a.nodes, func(n corev1.Node) bool { return !n.Spec.Unschedulable && len(n.Spec.Taints) == 0 }); to >= 0 {
		pod.Spec.NodeName = a.nodes[to].Name
	}
}
