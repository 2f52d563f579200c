package input_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/cli/validate"
)

// rendered returns a pool as crossplane render prints it.
func rendered(composite, purpose string) string {
	return "---\n" + with("name: web", fmt.Sprintf(`generateName: %s-
  annotations: {crossplane.io/composition-resource-name: %s}
  ownerReferences: [{apiVersion: example.org/v1, kind: Platform, name: %[1]s, controller: true, uid: ""}]`, composite, purpose)) +
		"    clusterSelector: {matchControllerRef: true}\n"
}

func managed(t *testing.T, text string) []shared.Managed {
	t.Helper()
	objects, err := load(text)
	if problems := validate.Check(objects); err != nil || len(problems) > 0 {
		t.Fatalf("got error %v and problems %v", err, problems)
	}
	var all []shared.Managed
	for _, o := range objects {
		mg, err := o.Managed()
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, mg)
	}
	return all
}

func TestRenderedObjectsKeepTheirStandInNamesAcrossAChange(t *testing.T) {
	before := managed(t, rendered("shop", "web")+rendered("shop", "db"))
	after := managed(t, rendered("shop", "db"))
	if web, db := before[0].GetName(), before[1].GetName(); web == db || db != after[0].GetName() || !strings.HasPrefix(db, "shop-") {
		t.Errorf("got %s and %s, and then %s; want the second again", web, db, after[0].GetName())
	}
}

func TestObjectsWithOneGenerateNameAreNoDuplicates(t *testing.T) {
	names := map[string]bool{}
	for _, mg := range managed(t, strings.Repeat(rendered("shop", "web"), 3)) {
		names[mg.GetName()] = true
	}
	if len(names) != 3 {
		t.Errorf("got %v, want three names", names)
	}
}

func TestOwnersWithoutAUIDAreToldApart(t *testing.T) {
	all := managed(t, rendered("shop", "web")+rendered("shop", "db")+rendered("bank", "web"))
	owner := func(i int) string { return string(all[i].GetOwnerReferences()[0].UID) }
	if owner(0) != owner(1) || owner(0) == owner(2) {
		t.Errorf("got %q, %q and %q; want only the first two alike", owner(0), owner(1), owner(2))
	}
}

func TestRenderedObjectsTakeTheNamesOfLiveOnes(t *testing.T) {
	named := func(text, name string) string {
		return strings.Replace(text, "generateName", "name: "+name+"\n  generateName", 1)
	}
	live := managed(t, named(rendered("shop", "web"), "shop-live1")+named(rendered("bank", "db"), "bank-live2")+named(rendered("shop", "api"), "shop-live3"))
	all := managed(t, rendered("shop", "web")+rendered("shop", "db")+named(rendered("shop", "api"), "chosen"))
	standIn := all[1].GetName()
	input.UseLiveNames(all, live)
	for i, want := range []string{"shop-live1", standIn, "chosen"} {
		if got := all[i].GetName(); got != want {
			t.Errorf("object %d is named %s, want %s", i, got, want)
		}
	}
}
