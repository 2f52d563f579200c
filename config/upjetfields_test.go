package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
)

func TestWhatUpjetLacksIsMarked(t *testing.T) {
	dir := os.Getenv("PROVIDER_GKE_SHARED")
	if dir == "" {
		t.Skip("set PROVIDER_GKE_SHARED to the folder that holds compat/*.tsv")
	}
	for _, table := range fields.Tables() {
		served, err := os.ReadFile(filepath.Join(dir, "compat", "container.gcp.m.upbound.io_"+strings.ToLower(table.Kind)+"s_v1beta1.tsv"))
		if err != nil {
			t.Fatal(err)
		}
		paths := strings.ReplaceAll(string(served), "[]", "")
		for row := range table.Rows() {
			path := "spec.forProvider." + strings.ReplaceAll(row.Path, "[]", "")
			lacks := !strings.Contains(paths, path+"\t") && !strings.Contains(paths, path+".")
			if row.Effect != fields.Output && lacks != upjetLacks(table, row) {
				t.Errorf("provider-upjet-gcp lacks a %s's %s: %t; correct notInUpjet", table.Kind, row.Path, lacks)
			}
		}
		for _, path := range notInUpjet[table.Kind] {
			if table.Row(path) == nil {
				t.Errorf("a %s has no row %s; correct notInUpjet", table.Kind, path)
			}
		}
	}
}
