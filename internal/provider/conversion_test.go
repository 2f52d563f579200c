package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

const (
	objectVersion = "container.gcp.upbound.io/v1beta2"
	listVersion   = "container.gcp.upbound.io/v1beta1"
)

func postReview(body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	conversionWebhook{}.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/convert", strings.NewReader(body)))
	return answer
}

func decodeJSON(t *testing.T, text string) (value any) {
	t.Helper()
	if err := kubejson.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func TestConversionWebhook(t *testing.T) {
	object := func(version, kind, rest string) string {
		return fmt.Sprintf(`{"apiVersion": %q, "kind": %q, %s}`, version, kind, rest)
	}
	// A float64 cannot hold this count.
	poolWithObjects := object(objectVersion, "NodePool", `"metadata": {"name": "web"}, "spec": {"forProvider": {"autoscaling": {"maxNodeCount": 9007199254740993}}}`)
	poolWithLists := object(listVersion, "NodePool", `"metadata": {"name": "web"}, "spec": {"forProvider": {"autoscaling": [{"maxNodeCount": 9007199254740993}]}}`)

	for name, tc := range map[string]struct{ to, objects, want, wantFailure string }{
		"ToLists":   {to: listVersion, objects: poolWithObjects, want: poolWithLists},
		"ToObjects": {to: objectVersion, objects: poolWithLists, want: poolWithObjects},
		"SeveralKeepTheirOrder": {
			to:      listVersion,
			objects: object(objectVersion, "Cluster", `"metadata": {"name": "b"}`) + "," + object(objectVersion, "Cluster", `"metadata": {"name": "a"}`),
			want:    object(listVersion, "Cluster", `"metadata": {"name": "b"}`) + "," + object(listVersion, "Cluster", `"metadata": {"name": "a"}`),
		},
		"OnlyManagedFieldsAreLeftOut": {
			to:      listVersion,
			objects: object(objectVersion, "NodePool", `"metadata": {"uid": "u", "labels": {"a": "b"}, "annotations": {"c": "d"}, "managedFields": [{"manager": "m"}]}`),
			want:    object(listVersion, "NodePool", `"metadata": {"uid": "u", "labels": {"a": "b"}, "annotations": {"c": "d"}}`),
		},
		"NoMetadata": {to: listVersion, objects: object(objectVersion, "NodePool", `"spec": {}`), want: object(listVersion, "NodePool", `"metadata": {}, "spec": {}`)},
		"OneOfSeveralFails": {
			to:          objectVersion,
			objects:     poolWithLists + "," + object(listVersion, "NodePool", `"spec": {"forProvider": {"autoscaling": [{}, {}]}}`),
			wantFailure: "spec.forProvider.autoscaling must have at most 1 item, but has 2",
		},
		"UnknownKind":    {to: listVersion, objects: object(objectVersion, "Registry", `"spec": {}`), wantFailure: `cannot convert the kind "Registry"`},
		"NullObject":     {to: listVersion, objects: "null", wantFailure: `cannot convert the kind ""`},
		"UnknownVersion": {to: "other/v1", objects: poolWithObjects, wantFailure: fmt.Sprintf(`cannot convert from %q to "other/v1"`, objectVersion)},
		"SameVersion":    {to: listVersion, objects: poolWithLists, wantFailure: fmt.Sprintf("cannot convert from %q to %q", listVersion, listVersion)},
	} {
		t.Run(name, func(t *testing.T) {
			const review = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", %s}`
			request := fmt.Sprintf(`"request": {"uid": "7", "desiredAPIVersion": %q, "objects": [%s]}`, tc.to, tc.objects)
			response := fmt.Sprintf(`"response": {"uid": "7", "convertedObjects": [%s], "result": {"metadata": {}, "status": "Success"}}`, tc.want)
			if tc.wantFailure != "" {
				response = fmt.Sprintf(`"response": {"uid": "7", "convertedObjects": null, "result": {"metadata": {}, "status": "Failure", "message": %q}}`, tc.wantFailure)
			}
			answer := postReview(fmt.Sprintf(review, request))
			if diff := cmp.Diff(decodeJSON(t, fmt.Sprintf(review, response)), decodeJSON(t, answer.Body.String())); diff != "" {
				t.Errorf("the answer differs (-want +got):\n%s", diff)
			}
		})
	}
}

func TestConversionWebhookRefusesWhatIsNoRequest(t *testing.T) {
	for _, body := range []string{"", "{", "{}", `{"request": {"objects": [1]}}`} {
		if code := postReview(body).Code; code != http.StatusBadRequest {
			t.Errorf("%q is answered with %d, want %d", body, code, http.StatusBadRequest)
		}
	}
}
