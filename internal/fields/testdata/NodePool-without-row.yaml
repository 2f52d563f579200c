# Settable fields of the API's NodePool that have no row, and why. A path stands for all that is below it.
name: It is the object's external name.
autopilotConfig: Google reserves it for the cluster autoscaler.
autoscaling.autoprovisioned: It lets GKE delete the pool when idle, and the provider would then create it again, over and over.
config.secondaryBootDiskUpdateStrategy: The message has no fields yet.
