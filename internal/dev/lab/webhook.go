package lab

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EvictionWebhook is the name of the webhook that RefuseEvictions registers.
const EvictionWebhook = "guard.lab.example"

// RefuseEvictions has an admission webhook, on loopback, refuse every eviction in a namespace until relent is called.
// It holds once RefuseEvictions returns. The webhook is served until the lab stops.
func (l *Lab) RefuseEvictions(ctx context.Context, namespace string) (relent func(), _ error) {
	var allows atomic.Bool
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "this is no AdmissionReview", http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: allows.Load(), Result: &metav1.Status{Message: "not now"}}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // The API server reports a reply that it did not get.
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	context.AfterFunc(l.ctx, server.Close)

	if err := l.Client.Create(ctx, evictionWebhookFor(namespace, server)); err != nil {
		return nil, fmt.Errorf("cannot register the webhook: %w", err)
	}
	// Admission comes before the search for the pod.
	probe := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "no-such-pod"}}
	return func() { allows.Store(true) }, eventually(ctx, func(ctx context.Context) error {
		err := l.Kube.CoreV1().Pods(namespace).EvictV1(ctx, probe)
		if err != nil && strings.Contains(err.Error(), "denied the request") {
			return nil
		}
		return errors.Join(errors.New("the API server does not ask the webhook"), err)
	})
}

func evictionWebhookFor(namespace string, server *httptest.Server) *registrationv1.ValidatingWebhookConfiguration {
	return &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "guard-"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: EvictionWebhook,
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/eviction"}},
			}},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
}
