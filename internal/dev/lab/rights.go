package lab

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// Rights name an RBAC file that the project ships.
type Rights string

// The rights that a user can give the provider in a cluster.
const (
	ToRead  Rights = "cluster/workloads/rbac.yaml"
	ToDrain Rights = "cluster/drain/rbac.yaml"
)

// exampleIdentity is the address in those files that a user replaces.
const exampleIdentity = "provider-gke@my-project.iam.gserviceaccount.com"

func (r Rights) read() (string, error) {
	root, err := localstack.Root()
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(root, string(r)))
	if err != nil {
		return "", fmt.Errorf("cannot read the shipped rights: %w", err)
	}
	return string(text), nil
}

// InstallRights applies both shipped files as a user would, and leaves the provider no other rights.
// Their bindings hold in the whole lab, and outlast Reset. On a lab that is shared, use Allow.
func (c *Cluster) InstallRights(ctx context.Context) error {
	for _, rights := range []Rights{ToRead, ToDrain} {
		text, err := rights.read()
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, strings.ReplaceAll(text, exampleIdentity, localstack.Identity)); err != nil {
			return err
		}
	}
	return c.Restrict(ctx, localstack.Identity)
}

// Allow leaves the provider, in this cluster alone, only the rules of the ClusterRoles in some shipped files.
func (c *Cluster) Allow(ctx context.Context, all ...Rights) error {
	var rules []rbacv1.PolicyRule
	for _, rights := range all {
		text, err := rights.read()
		if err != nil {
			return err
		}
		var role rbacv1.ClusterRole
		if err := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)).Decode(&role); err != nil {
			return fmt.Errorf("cannot read the ClusterRole in %s: %w", rights, err)
		}
		rules = append(rules, role.Rules...)
	}
	return c.Restrict(ctx, localstack.Identity, rules...)
}
