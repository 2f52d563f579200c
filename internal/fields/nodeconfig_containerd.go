package fields

func containerdConfigRows() []*Field {
	return []*Field{
		{
			Name: "privateRegistryAccessConfig", Type: Block, Doc: "Trust in registries whose certificates come from a private authority.",
			Fields: []*Field{
				{Name: "enabled", Type: Bool, Doc: "Whether the private authorities are trusted."},
				{
					Name: "certificateAuthorityDomainConfig", Type: List, Doc: "The authorities, and the registries that each vouches for.",
					Fields: []*Field{
						{Name: "fqdns", Type: Strings, Compare: asSet, Doc: "The registries' host names or addresses, with an optional port."},
						{
							Name: "gcpSecretManagerCertificateConfig", Type: Block, Doc: "Where the authority's certificate is kept.",
							Fields: []*Field{{Name: "secretUri", Type: String, Doc: "The path of a secret version in Secret Manager."}},
						},
					},
				},
			},
		},
		{
			Name: "registryHosts", Type: List, Doc: "Mirrors and connection settings for each registry.",
			Fields: []*Field{
				{Name: "server", Type: String, Doc: "The registry as image names spell it, such as docker.io."},
				{Name: "hosts", Type: List, Fields: registryHostRows(), Doc: "The hosts to try for that registry, in order."},
			},
		},
		featureBlock("writableCgroups", "Lets containers manage their own control groups."),
	}
}

func registryHostRows() []*Field {
	secret := []*Field{{Name: "gcpSecretManagerSecretUri", Type: String, Doc: "The path of the secret version in Secret Manager that holds it."}}
	return []*Field{
		{Name: "host", Type: String, Doc: "The name or URL of the host."},
		{
			Name: "capabilities", Type: Strings, Compare: asSetInAnyCase,
			Enum: prefixed("HOST_CAPABILITY_", "UNSPECIFIED", "PULL", "RESOLVE", "PUSH"),
			Doc:  "What the host may be used for; by default, everything.",
		},
		{Name: "overridePath", Type: Bool, Doc: "Whether the path in host is the root of the registry API."},
		secondsRow("dialTimeout", "How long to wait for a connection."),
		{
			Name: "header", Type: List, Doc: "HTTP headers to send to the host.",
			Fields: []*Field{
				{Name: "key", Type: String, Doc: "The name of the header."},
				{Name: "value", Type: Strings, Sensitive: true, Doc: "The values of the header."},
			},
		},
		{Name: "ca", Type: List, Fields: secret, Doc: "Certificates of the authorities to trust for the host."},
		{
			Name: "client", Type: List, Doc: "Client certificates to present to the host.",
			Fields: []*Field{
				{Name: "cert", Type: Block, Fields: secret, Doc: "The client certificate."},
				{Name: "key", Type: Block, Fields: secret, Doc: "The private key of that certificate."},
			},
		},
	}
}
