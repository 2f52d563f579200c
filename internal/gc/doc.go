// Package gc knows which object answers for which node pool.
//
// Claims keeps two objects from managing one pool. The Ledger remembers each
// pool that we created, outside its object, so that the sweep can find it when
// the object vanishes without its finalizer running. That is also how people
// move a pool to another control plane, and nothing tells the two apart, so the
// sweep reports whenever it is in doubt and deletes only on proof.
package gc
