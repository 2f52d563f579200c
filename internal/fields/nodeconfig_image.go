package fields

import (
	"slices"
	"strings"
)

// stockImageProjects hold the images that GKE picks by itself for each version.
var stockImageProjects = []string{"gke-node-images", "gke-windows-node-images", "ubuntu-os-gke-cloud"}

func imageRows() []*Field {
	// One call: GKE takes an image only with a custom type, and such a type needs its image.
	update := &Call{
		Name: "imageType", Method: UpdateNodePool, FollowsStrategy: true, Finish: sendWholeImage,
		Sends: []Send{
			{From: "config.imageType", To: "imageType", Always: true},
			{From: "config.nodeImageConfig.image", To: "image"},
			{From: "config.nodeImageConfig.imageProject", To: "imageProject"},
		},
	}
	return []*Field{
		{
			Name: "imageType", Type: String, Effect: RollsNodes, Reason: ReasonImage, Call: update, Compare: anyCase,
			Doc: "The operating system image, such as COS_CONTAINERD.",
		},
		{
			Name: "nodeImageConfig", Type: Block, Listed: true, Effect: RollsNodes, Reason: ReasonImage, Call: update, Ignore: isStockImage,
			Doc: "A custom node image, for an imageType such as CUSTOM_CONTAINERD; with another type, one of GKE's own images counts as unset.",
			Fields: []*Field{
				{Name: "image", Type: String, Doc: "The name of the image."},
				{Name: "imageProject", Type: String, Doc: "The project that holds the image."},
			},
		},
	}
}

func sendWholeImage(body, _, desired Doc) {
	if body["image"] == nil && body["imageProject"] == nil && !isCustomImageType(body.Text("imageType")) {
		return
	}
	for _, name := range []string{"image", "imageProject"} {
		if value := desired.Text("config.nodeImageConfig." + name); value != "" {
			body[name] = value
		}
	}
}

func isCustomImageType(imageType string) bool {
	return strings.HasPrefix(strings.ToUpper(imageType), "CUSTOM")
}

// isStockImage spots an image that late initialization copied into a manifest.
// Enforcing it would put the old image back after every upgrade.
func isStockImage(wanted any, s Sides) bool {
	return !isCustomImageType(s.Spec.Text("nodeConfig.imageType")) && slices.Contains(stockImageProjects, AsDoc(wanted).Text("imageProject"))
}
