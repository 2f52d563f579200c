package providerconfig

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A usageObject is a ProviderConfigUsage of either scope.
type usageObject interface {
	client.Object
	resource.RequiredTypedResourceReferencer
}

// Delete is called only for a usage that has lost its owner, as in a restore from backup.
// Crossplane lets no provider delete usages, and this one would keep its configuration for ever.
//
// So the usage is given its owner back. Its name is that owner's UID. If no such object
// exists any more, Kubernetes' garbage collector deletes the usage.
func (c skippingClient) Delete(ctx context.Context, o client.Object, _ ...client.DeleteOption) error {
	usage, ok := o.(usageObject)
	if !ok {
		return fmt.Errorf("cannot delete a %T", o)
	}
	owner := usage.GetResourceReference()
	owner.UID = types.UID(usage.GetName())
	meta.AddOwnerReference(usage, meta.AsController(&owner))
	return c.Client.Update(ctx, usage)
}
