package client

import (
	"context"
	"net/url"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// maxErrorPages bounds the search for a group's newest error. Compute cannot sort the errors.
const maxErrorPages = 4

// GroupError returns the newest error of an instance group, or the zero GroupError if it has none.
func (c *Client) GroupError(ctx context.Context, group gke.GroupName, maxAge time.Duration) (gke.GroupError, error) {
	if err := group.Validate(); err != nil {
		return gke.GroupError{}, err
	}
	result := c.groupErrors.read(ctx, group, maxAge, beforeAll)
	return result.value, result.err
}

type groupErrorPageJSON struct {
	Items []struct {
		Error struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
		At time.Time `json:"timestamp"`
	} `json:"items"`
	NextPageToken string `json:"nextPageToken"`
}

func (c *Client) listGroupErrors(ctx context.Context, group gke.GroupName, _ gke.GroupError) (gke.GroupError, error) {
	var newest gke.GroupError
	query := url.Values{"maxResults": {computePageSize}}
	for range maxErrorPages {
		call := c.computeCall("instanceGroupManagers.listErrors", group.InZone(), group.String()+"/listErrors", query)
		page, err := send(ctx, c, call, decodeObject[groupErrorPageJSON])
		if err != nil {
			return gke.GroupError{}, err
		}
		for _, item := range page.Items {
			if item.At.After(newest.At) {
				newest = gke.GroupError{Code: gke.StableText(item.Error.Code), Cause: gke.CauseOf(item.Error.Message, item.Error.Code), At: item.At}
			}
		}
		if page.NextPageToken == "" {
			break
		}
		query.Set("pageToken", page.NextPageToken)
	}
	return newest, nil
}
