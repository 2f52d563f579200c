# Put this before a command that also wants kube-scheduler and kube-controller-manager.
WITH_LAB = assets=$$(hack/tools.sh lab) && KUBEBUILDER_ASSETS=$$assets
