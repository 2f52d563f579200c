package kubeapi

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Mount gives the pods of a Deployment one disk of a StorageClass. The claim and the volume have the Deployment's name.
func (a *API) Mount(deployment, storageClass string) {
	a.EditPods(func(p *corev1.Pod) {
		if p.Labels["app"] == deployment {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: deployment}}
			p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
		}
	})
	a.mu.Lock()
	defer a.mu.Unlock()
	a.claims = append(a.claims, corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: deployment},
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: deployment},
	})
	a.volumes = append(a.volumes, corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: deployment},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName:       storageClass,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "pd.csi.storage.gke.io"}},
		},
	})
}
