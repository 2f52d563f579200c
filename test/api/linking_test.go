package api

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestProviderLinksNoTerraform(t *testing.T) {
	const module = "github.com/providergke/provider-gke"
	terraform := regexp.MustCompile(`(?m)^.*(terraform|hashicorp/hcl|go-cty).*$`)

	// The generator does link it, which shows that the check can find it.
	for command, want := range map[string]bool{"provider": false, "generator": true} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"/cmd/"+command).CombinedOutput()
		if err != nil {
			t.Fatalf("cannot list the packages of %s: %v\n%s", command, err, out)
		}
		if found := terraform.FindAllString(string(out), -1); (len(found) > 0) != want {
			t.Errorf("cmd/%s links Terraform: got %t, want %t\n%s", command, !want, want, strings.Join(found, "\n"))
		}
	}
}
