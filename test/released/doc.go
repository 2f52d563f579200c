// Package released holds the code to the two promises that each release makes:
// programs that follow the user docs keep working, and what it stored opens whole.
//
// Each folder in testdata was recorded from one release:
//
//	crds.txt.gz  every served kind, and every path with its type
//	flags.txt    every flag, with its default, short form and variable
//	metrics.txt  every metric, with its type and labels
//	gke.json     the calls that bring the simulator to where the release left GKE
//	etcd.jsonl   the objects that the release left
//
// A test fails if a line of a list no longer holds. Additions need no change.
// To break a promise because users gain by it, delete the line from each list that
// has it, and put the upgrade step in CHANGELOG.md. gke.json and etcd.jsonl are
// never edited.
//
// To add a release, run this in a clean checkout of it, and commit the new folder:
//
//	make test PACKAGES='./test/released -record=v0.2.0'
package released
