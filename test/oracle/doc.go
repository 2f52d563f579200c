// Package oracle checks the field tables against OpenTofu with
// terraform-provider-google. Both are given the samples of package rows and a
// simulator each, and their requests and results must agree, apart from the
// exceptions in testdata. Run it with `make test-oracle`.
package oracle
