package providerconfig

import (
	"context"
	"reflect"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// A quietManager hands the runtime's reconciler a client that skips writes that
// would change nothing. The reconciler writes a configuration twice on every
// pass, so each restart would otherwise rewrite them all.
type quietManager struct {
	manager.Manager

	kind configKind
}

func (m quietManager) GetClient() client.Client { return quietClient{m.Manager.GetClient(), m.kind} }

type quietClient struct {
	client.Client

	kind configKind
}

// unchanged reports whether o is a configuration just as the cache has it. If
// the cache is behind, the event that updates it brings another pass.
func (c quietClient) unchanged(ctx context.Context, o client.Object) bool {
	cached := c.kind.newConfig()
	return c.Get(ctx, client.ObjectKeyFromObject(o), cached) == nil && reflect.DeepEqual(cached, o)
}

func (c quietClient) Update(ctx context.Context, o client.Object, opts ...client.UpdateOption) error {
	if c.unchanged(ctx, o) {
		return nil
	}
	return c.Client.Update(ctx, o, opts...)
}

func (c quietClient) Status() client.SubResourceWriter { return quietStatus{c.Client.Status(), c} }

type quietStatus struct {
	client.SubResourceWriter

	client quietClient
}

func (s quietStatus) Update(ctx context.Context, o client.Object, opts ...client.SubResourceUpdateOption) error {
	if s.client.unchanged(ctx, o) {
		return nil
	}
	// After a conflict, the event of the newer version brings another pass.
	return resource.Ignore(kerrors.IsConflict, s.SubResourceWriter.Update(ctx, o, opts...))
}
