package plan_test

import (
	"testing"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// Anyone who can edit an object can put anything in its annotations.
func FuzzAnnotations(f *testing.F) {
	f.Add(`{"v":1,"paths":["nodeConfig.labels"],"keys":{"nodeConfig.labels":["a"]}}`, `{"v":1,"write":{"calls":["machine"],"rolls":true},"autoscalerStopped":true}`)
	f.Add(`{"v":1,"paths":["z","autoscaling","z"]}`, `{"v":1,"write":{},"setbacks":{"":{"strikes":-9223372036854775808}}}`)
	f.Fuzz(func(t *testing.T, record, stored string) {
		in := input(t, `{for: {nodeCount: 2, nodeConfig: {machineType: e2-small}}}`, `{autoscaling: {enabled: true, maxNodeCount: 9}}`, 5)
		in.ManagedFields, _ = journal.ParseManagedFields(record)
		in.Journal, _ = journal.Parse(stored)
		if again, err := journal.ParseManagedFields(in.ManagedFields.String()); err != nil || !again.Equal(in.ManagedFields) {
			t.Errorf("record %s reads back as %s, %v", in.ManagedFields, again, err)
		}
		if again, err := journal.Parse(in.Journal.String()); err != nil || again.String() != in.Journal.String() {
			t.Errorf("journal %s reads back as %s, %v", in.Journal, again, err)
		}
		if in.Journal.Write != nil {
			in.Journal = in.Journal.End(&gke.Operation{}, in.Now, in.Retry)
		}
		if call := next(decide(t, in)); call == `nodePools.setSize {"nodeCount":2}` {
			t.Errorf("an autoscaled pool gets %s", call)
		}
	})
}

func TestAMisspelledAnnotationIsReported(t *testing.T) {
	for key, reported := range map[string]bool{
		"provider-gke/Cancel": true, "provider-gke/roll-back": true,
		"provider-gke/collect": false, "provider-gke/pool": false, "example.com/cancel": false,
	} {
		in := input(t, `{}`, `{}`, 1)
		in.Annotations = map[string]string{key: "op"}
		if got := decide(t, in).Find(plan.AnnotationIgnored); (got.Field == key) != reported {
			t.Errorf("%s: got %+v", key, got)
		}
	}
}
