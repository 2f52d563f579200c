package fields

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

func clusterSecurityRows() []*Field {
	abac := atAPI("legacyAbac.enabled", offByDefault("enableLegacyAbac", "Grants permissions by the old attribute-based rules as well as by RBAC."))
	abac.Effect = InPlace
	abac.Call = &Call{Name: "cluster.legacyAbac", Method: SetLegacyAbac, Sends: []Send{{From: "legacyAbac.enabled", To: "enabled"}}}
	return slices.Concat([]*Field{
		abac,
		clusterSetting("shieldedNodes.enabled", "desiredShieldedNodes.enabled", recreatingNodes(ReasonNodeConfig, &Field{
			Name: "enableShieldedNodes", Type: Bool, Removal: Reset, ResetTo: true, Doc: "Makes every node prove its identity and integrity when it joins.",
			Caveats: []Caveat{{
				Kind: RebuildsControlPlane,
				Doc: "GKE rebuilds the control plane at once, and the nodes only in a maintenance window. " +
					"In between, nodes may fail to register.",
			}},
		})),
		immutableRow(featureBlock("confidentialNodes", "Memory encryption on every node.",
			enumRow("confidentialInstanceType", "The technology that does it.", "CONFIDENTIAL_INSTANCE_TYPE_UNSPECIFIED", "SEV", "SEV_SNP", "TDX"))),
		binaryAuthorizationRow(),
		clusterSetting("securityPostureConfig", "desiredSecurityPostureConfig", &Field{
			Name: "securityPostureConfig", Type: Block, Doc: "What the security posture dashboard looks at.",
			Fields: []*Field{
				enumRow("mode", "How far workload configuration is audited.", "MODE_UNSPECIFIED", "DISABLED", "BASIC", "ENTERPRISE"),
				enumRow("vulnerabilityMode", "How far running images are scanned.",
					"VULNERABILITY_MODE_UNSPECIFIED", "VULNERABILITY_DISABLED", "VULNERABILITY_BASIC", "VULNERABILITY_ENTERPRISE"),
			},
		}),
	}, clusterIdentityRows(), clusterKeyRows(), autopilotPolicyRows())
}

func binaryAuthorizationRow() *Field {
	mode := enumRow("evaluationMode", "Which policy is enforced.", "EVALUATION_MODE_UNSPECIFIED", "DISABLED", "PROJECT_SINGLETON_POLICY_ENFORCE")
	// A mode that stayed would go on enforcing, although the manifest says that the feature is off.
	mode.Removal = Clear
	mode.RemovalIf = &Condition{Doc: "enabled is false", Holds: func(block Doc) bool { return saysNo(block, "enabled") }}
	return clusterSetting("binaryAuthorization", "desiredBinaryAuthorization", protection(&Field{
		Name: "binaryAuthorization", Type: Block, Doc: "The checking of images against a policy before they run.",
		// GKE takes the deprecated flag or the mode, never both.
		Complete: func(api, wanted Doc) {
			switch hasMode := wanted.Text(mode.Name) != ""; {
			case hasMode && !wanted.Flag("enabled"):
				api.Delete("enabled")
			case !hasMode && wanted.Flag("enabled"):
				api.Delete(mode.Name)
			}
		},
		Fields: []*Field{{Name: "enabled", Type: Bool, Doc: "The older way to turn it on, which evaluationMode replaces."}, mode},
	}))
}

func clusterIdentityRows() []*Field {
	insecureBinding := func(name, doc string) *Field {
		row := offWithinBlock(name, doc)
		row.Sibling = true
		return row
	}
	return []*Field{
		{
			Name: "masterAuth", Type: Block, Effect: Replace, Doc: "Certificates for talking to the control plane.",
			Fields: []*Field{
				{
					Name: "clientCertificateConfig", Type: Block, Doc: "The client certificate that GKE can issue at creation.",
					Fields: []*Field{{
						Name: "issueClientCertificate", Type: Bool, Doc: "Whether one is issued.",
						Read: func(api Doc) any {
							return api.Text("masterAuth.clientCertificate") != "" || api.Flag("masterAuth.clientCertificateConfig.issueClientCertificate")
						},
					}},
				},
				{Name: "clientCertificate", Type: String, Effect: Output, Doc: "The client certificate, as base64 of PEM."},
				{Name: "clusterCaCertificate", Type: String, Effect: Output, Doc: "The cluster's root certificate, as base64 of PEM."},
			},
		},
		// Secret Manager, secret sync and mesh certificates need this first.
		clusterSetting("workloadIdentityConfig", "desiredWorkloadIdentityConfig", protection(&Field{
			Name: "workloadIdentityConfig", Type: Block, Doc: "Lets Kubernetes service accounts act as IAM principals.",
			Fields: []*Field{
				presenceRow("turns Workload Identity off"),
				{Name: "workloadPool", Type: String, Doc: "The identity pool, which is PROJECT.svc.id.goog."},
			},
		})),
		clusterSetting("anonymousAuthenticationConfig", "desiredAnonymousAuthenticationConfig", &Field{
			Name: "anonymousAuthenticationConfig", Type: Block, Doc: "Requests to the control plane that carry no credentials.",
			Fields: []*Field{enumRow("mode", "Whether they may reach every path, or only health checks.", "MODE_UNSPECIFIED", "ENABLED", "LIMITED")},
		}),
		finishing(func(body, _, _ Doc) { settleGroups(body.Ensure("update.desiredAuthenticatorGroupsConfig")) },
			clusterSetting("authenticatorGroupsConfig", "desiredAuthenticatorGroupsConfig", protection(&Field{
				Name: "authenticatorGroupsConfig", Type: Block, Doc: "The use of Google Groups in RBAC.",
				Fields: []*Field{
					presenceRow("turns the use of groups off"),
					{Name: "securityGroup", Type: String, Doc: "The parent group, which is gke-security-groups@DOMAIN."},
				},
			}))),
		clusterSetting("identityServiceConfig", "desiredIdentityServiceConfig", &Field{
			Name: "identityServiceConfig", Type: Block, Doc: "Sign-in through an external OIDC provider.",
			Fields: []*Field{offWithinBlock("enabled", "Whether this is on.")},
		}),
		clusterSetting("meshCertificates", "desiredMeshCertificates", &Field{
			Name: "meshCertificates", Type: Block, Doc: "Certificates for mutual TLS between workloads.",
			Fields: []*Field{{Name: "enableCertificates", Type: Bool, Doc: "Whether GKE issues them."}},
		}),
		clusterSetting("nodeCreationConfig", "desiredNodeCreationConfig", recreatingNodes(ReasonNodeConfig, &Field{
			Name: "nodeCreationConfig", Type: Block, Doc: "How nodes join the cluster.",
			Fields: []*Field{enumRow("nodeCreationMode", "Who creates a node's Node object.", "MODE_UNSPECIFIED", "VIA_KUBELET", "VIA_CONTROL_PLANE")},
		})),
		clusterSetting("rbacBindingConfig", "desiredRbacBindingConfig", &Field{
			Name: "rbacBindingConfig", Type: Block, Doc: "Which broad groups may be bound to roles.",
			Fields: []*Field{
				insecureBinding("enableInsecureBindingSystemAuthenticated", "Allows bindings to system:authenticated."),
				insecureBinding("enableInsecureBindingSystemUnauthenticated", "Allows bindings to system:anonymous and system:unauthenticated."),
			},
		}),
	}
}

// settleGroups sets the flag that a manifest implies by naming a group.
func settleGroups(config Doc) { config["enabled"] = config.Text("securityGroup") != "" }

func clusterKeyRows() []*Field {
	secrets := func(name, desired, doc string) *Field {
		row := featureBlock(name, doc, featureBlock("rotationConfig", "The picking up of new secret versions.",
			released(secondsRow("rotationInterval", "How often to look for them, such as 120s."))))
		row.Removal = Clear
		return clusterSetting(name, desired, row)
	}
	authority := func(name, doc string) *Field { return &Field{Name: name, Type: String, Effect: Replace, Doc: doc} }
	return []*Field{
		databaseEncryptionRow(),
		secrets("secretManagerConfig", "desiredSecretManagerConfig", "The mounting of Secret Manager secrets as volumes."),
		secrets("secretSyncConfig", "desiredSecretSyncConfig", "The copying of Secret Manager secrets into Kubernetes Secrets."),
		clusterSetting("userManagedKeysConfig", "desiredUserManagedKeysConfig", &Field{
			Name: "userManagedKeysConfig", Type: Block, Doc: "Your own certificate authorities and keys for the control plane.",
			Fields: []*Field{
				authority("aggregationCa", "The CA pool for the aggregation layer."),
				authority("clusterCa", "The CA pool for the cluster's root certificate."),
				authority("etcdApiCa", "The CA pool for connections to etcd."),
				authority("etcdPeerCa", "The CA pool for connections between etcd members."),
				{Name: "controlPlaneDiskEncryptionKey", Type: String, Doc: "The Cloud KMS key for the control plane's disks."},
				{Name: "controlPlaneDiskEncryptionKeyVersions", Type: Strings, Effect: Output, Doc: "The versions of that key that are in use."},
				{Name: "gkeopsEtcdBackupEncryptionKey", Type: String, Doc: "The Cloud KMS key for Google's backups of etcd."},
				{Name: "serviceAccountSigningKeys", Type: Strings, Compare: asSet, Doc: "The Cloud KMS key versions that sign service account tokens."},
				{Name: "serviceAccountVerificationKeys", Type: Strings, Compare: asSet, Doc: "The Cloud KMS key versions that verify service account tokens."},
			},
		}),
	}
}

func databaseEncryptionRow() *Field {
	const decrypted = "DECRYPTED"
	is := func(value any, state string) bool { return strings.EqualFold(asText(value), state) }
	encrypts := func(value any) bool { return is(value, "ENCRYPTED") || is(value, "ALL_OBJECTS_ENCRYPTION_ENABLED") }
	call := clusterUpdate("desiredDatabaseEncryption",
		Send{From: "databaseEncryption.state", To: "desiredDatabaseEncryption.state", Always: true},
		Send{From: "databaseEncryption.keyName", To: "desiredDatabaseEncryption.keyName", Always: true})
	call.Finish = func(body, _, _ Doc) {
		if config := body.Object("update.desiredDatabaseEncryption"); config.Text("state") == decrypted {
			config.Delete("keyName")
		}
	}
	return &Field{
		Name: "databaseEncryption", Type: Block, Effect: InPlace, Call: call, Doc: "Encryption of what the control plane stores, with your own key.",
		Check: func(wanted any) error {
			if config := AsDoc(wanted); config["keyName"] != nil && config["state"] == nil {
				return errors.New("set state beside keyName")
			}
			return nil
		},
		Fields: []*Field{
			{
				Name: "state", Type: String, Absent: decrypted, Enum: []string{"ENCRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED", decrypted},
				Doc: "Whether it is encrypted.",
				Compare: &Comparison{
					Doc:   "as on or off, since GKE picks between the two encrypted states by version",
					Equal: func(wanted, live any, _ Sides) bool { return encrypts(wanted) == encrypts(live) },
					Canonical: func(value any) any {
						if encrypts(value) {
							return "ENCRYPTED"
						}
						return decrypted
					},
				},
			},
			{
				Name: "keyName", Type: String, Doc: "The Cloud KMS key, unless state is DECRYPTED.",
				Ignore: func(_ any, s Sides) bool { return is(s.Spec.Get("databaseEncryption.state"), decrypted) },
			},
		},
	}
}

const (
	allowlistPaths   = "autopilot.privilegedAdmissionConfig.allowlistPaths"
	partnerAllowlist = "gke://*"
)

func autopilotPolicyRows() []*Field {
	call := clusterUpdate("desiredAutopilotWorkloadPolicyConfig",
		Send{From: "autopilot.workloadPolicyConfig", To: "desiredAutopilotWorkloadPolicyConfig"})
	workloadPolicy := func(name, doc string) *Field {
		return atAPI("autopilot.workloadPolicyConfig."+name, offByDefault(name, doc)).updatedBy(InPlace, call)
	}
	return []*Field{
		workloadPolicy("allowNetAdmin", "Lets Autopilot workloads have the NET_ADMIN capability."),
		workloadPolicy("autopilotCompatibilityAuditingEnabled", "Reports the workloads of a Standard cluster that Autopilot would refuse."),
		clusterSetting(allowlistPaths, "desiredPrivilegedAdmissionConfig.allowlistPaths", protection(&Field{
			Name: "autopilotPrivilegedAdmission", Type: Strings, Compare: asSet, Check: checkAllowlistPaths,
			Absent: []any{partnerAllowlist},
			Doc:    "Where allowlists for privileged Autopilot workloads may come from, with one empty string for nowhere.",
		})),
		clusterSetting("autopilot.clusterPolicyConfig", "desiredAutopilotClusterPolicyConfig", &Field{
			Name: "autopilotClusterPolicyConfig", Type: Block, Doc: "Autopilot's restrictions, applied to the whole cluster.",
			Fields: []*Field{
				{Name: "noStandardNodePools", Type: Bool, Doc: "Forbids node pools that Autopilot does not manage."},
				{Name: "noSystemImpersonation", Type: Bool, Doc: "Forbids acting as a system user."},
				{Name: "noSystemMutation", Type: Bool, Doc: "Forbids changes to the namespaces and objects that GKE manages."},
				{Name: "noUnsafeWebhooks", Type: Bool, Doc: "Forbids webhooks that intercept system requests."},
			},
		}),
	}
}

func checkAllowlistPaths(wanted any) error {
	for _, path := range AsStrings(wanted) {
		if path != "" && !strings.HasPrefix(path, "gke://") && !strings.HasPrefix(path, "gs://") {
			return fmt.Errorf("path %.100q must start with gke:// or gs://", path)
		}
	}
	return nil
}
