package cli

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
)

func TestWhichStoredObjectsCountAsDeleted(t *testing.T) {
	madeBy := func(name string) shared.Managed {
		return &v1beta2.NodePool{ObjectMeta: metav1.ObjectMeta{
			Labels:          map[string]string{labelComposite: name},
			OwnerReferences: []metav1.OwnerReference{{Kind: "TeamCluster", Name: name, Controller: new(true)}},
		}}
	}
	plain, shop, other := &v1beta2.NodePool{}, madeBy("shop"), madeBy("other")
	for name, tc := range map[string]struct {
		files       []shared.Managed
		selector    labels.Set
		stored      shared.Managed
		wantDeleted bool
	}{
		"OneThatPlainFilesLack":            {files: []shared.Managed{plain}, stored: plain, wantDeleted: true},
		"AComposedOneBesidePlainFiles":     {files: []shared.Managed{plain}, stored: shop},
		"OneThatItsCompositeNoLongerMakes": {files: []shared.Managed{shop}, stored: shop, wantDeleted: true},
		"OneOfAnotherComposite":            {files: []shared.Managed{shop}, stored: other},
		"APlainOneBesideRenderedOutput":    {files: []shared.Managed{shop}, stored: plain},
		"APlainOneBesideBoth":              {files: []shared.Managed{shop, plain}, stored: plain, wantDeleted: true},
		"TheLastOfASelectedComposite":      {selector: labels.Set{labelComposite: "shop"}, stored: shop, wantDeleted: true},
	} {
		t.Run(name, func(t *testing.T) {
			stays := outsideTheChange(tc.files, labels.SelectorFromSet(tc.selector), "")(tc.stored)
			if stays == tc.wantDeleted {
				t.Errorf("it counts as deleted: %t, want %t", !stays, tc.wantDeleted)
			}
		})
	}
}
