package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	listshaped "github.com/providergke/provider-gke/apis/cluster/container/v1beta1"
	stored "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/conversion"
	"github.com/providergke/provider-gke/internal/fields"
)

// A conversionWebhook converts the cluster-scoped kinds between their two versions.
//
// It has to be cheap: from Kubernetes 1.34 on, each API server checks its watch cache every few minutes,
// and has every object converted for that. controller-runtime's webhook reads an object's JSON many times
// over, which costs a quiet fleet more than its polls do. This one decodes and encodes it once.
type conversionWebhook struct{ log logr.Logger }

// A conversionReview is the ConversionReview of apiextensions.k8s.io/v1, with objects that are decoded along with it.
// They are not Go types, which would add required fields to a partial object and drop empty lists and maps.
type conversionReview struct {
	metav1.TypeMeta

	Request  *conversionRequest  `json:"request,omitempty"`
	Response *conversionResponse `json:"response,omitempty"`
}

type conversionRequest struct {
	UID               types.UID        `json:"uid"`
	DesiredAPIVersion string           `json:"desiredAPIVersion"`
	Objects           []map[string]any `json:"objects"`
}

type conversionResponse struct {
	UID              types.UID        `json:"uid"`
	ConvertedObjects []map[string]any `json:"convertedObjects"`
	Result           metav1.Status    `json:"result"`
}

func (h conversionWebhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	review, err := readReview(r.Body)
	if err != nil {
		h.log.Error(err, "Cannot read a conversion request")
		w.WriteHeader(http.StatusBadRequest)
		return
	}

	response := &conversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	if response.ConvertedObjects, err = review.Request.convert(); err != nil {
		h.log.Error(err, "Cannot convert", "request", response.UID)
		response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}

	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(conversionReview{TypeMeta: review.TypeMeta, Response: response}); err != nil {
		h.log.Error(err, "Cannot answer a conversion request", "request", response.UID)
	}
}

func readReview(body io.Reader) (conversionReview, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return conversionReview{}, err
	}
	var review conversionReview
	// encoding/json would round large integers.
	if err := kubejson.Unmarshal(text, &review); err != nil {
		return conversionReview{}, err
	}
	if review.Request == nil {
		return conversionReview{}, errors.New("the review has no request")
	}
	return review, nil
}

// convert returns the request's objects in the desired version. Each takes the place of
// its original, so that a list of a whole fleet is not in memory twice.
func (r *conversionRequest) convert() ([]map[string]any, error) {
	for i, object := range r.Objects {
		from, to := &unstructured.Unstructured{Object: object}, &unstructured.Unstructured{}
		// Of the metadata in an answer, the API server takes only labels and annotations. This is the largest part of the rest.
		from.SetManagedFields(nil)
		to.SetAPIVersion(r.DesiredAPIVersion)
		if err := convertObject(from, to); err != nil {
			return nil, err
		}
		r.Objects[i] = to.Object
	}
	return r.Objects, nil
}

// convertObject fills in an object that has only its apiVersion.
func convertObject(from, to *unstructured.Unstructured) error {
	tables := fields.Tables()
	at := slices.IndexFunc(tables, func(t *fields.Table) bool { return t.Kind == from.GetKind() })
	if at < 0 {
		return fmt.Errorf("cannot convert the kind %q", from.GetKind())
	}
	storedVersion, listVersion := stored.CRDGroupVersion.String(), listshaped.CRDGroupVersion.String()
	switch {
	case from.GetAPIVersion() == listVersion && to.GetAPIVersion() == storedVersion:
		return conversion.ToObjects(tables[at], from, to)
	case from.GetAPIVersion() == storedVersion && to.GetAPIVersion() == listVersion:
		return conversion.ToLists(tables[at], from, to)
	}
	return fmt.Errorf("cannot convert from %q to %q", from.GetAPIVersion(), to.GetAPIVersion())
}
