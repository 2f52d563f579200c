package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// NewName is what the story renames its NodePool to.
const NewName = "general"

func (s *story) rename() {
	s.step("Rename the object, keeping its external name. GKE is not touched.")
	text, err := os.ReadFile(filepath.Join(s.root, manifest))
	s.do(err)
	renamed := strings.NewReplacer(
		"  name: "+s.pool.Pool+"\n", "  name: "+NewName+"\n  annotations:\n    crossplane.io/external-name: "+s.pool.Pool+"\n",
		"maxNodeCount: 12", "maxNodeCount: 10",
	).Replace(string(text))
	writes := len(s.stack.Sim.Writes(Cluster))

	// A GitOps tool applies the new object, and prunes the old one.
	s.apply(renamed)
	s.show("delete", s.object, timeout)
	s.object = objectKind + "/" + NewName
	s.show("wait", s.object, "--for=condition=Synced", timeout)
	s.awaitInSync()
	s.await(".status.capacity.nodes", "5")
	s.show("get", objectKind)
	s.expect("Writes by the rename", len(s.stack.Sim.Writes(Cluster))-writes, 0)
	s.expectSizeKept()
}

// apply applies a manifest that is in no file, and shows it as a here-document.
func (s *story) apply(text string) {
	if s.err != nil {
		return
	}
	fmt.Fprintf(s.out, "$ kubectl apply -f - <<END\n%sEND\n", text)
	out, err := s.stack.Kubectl(s.ctx, text, "apply", "-f", "-")
	s.do(err)
	fmt.Fprint(s.out, out)
}
