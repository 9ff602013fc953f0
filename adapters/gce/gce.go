// Package gce translates the adapter's verbs for Google Compute Engine.
//
// A resource's ID is ZONE/NAME. A boot disk has the name of its instance, so
// the ID still holds when only the disk remains.
package gce

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"cluster/tortuga/adapters/builtin"
	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/store/model"
)

// Program is the adapter.
var Program = protocol.Program{Description: builtin.GCE, Connect: connect, Explain: explain}

type platform struct {
	api                *compute.Service
	settings           protocol.Settings
	project, installer string
}

func connect(ctx context.Context, settings protocol.Settings, installer string) (protocol.Platform, error) {
	identity, err := logIn(ctx, settings["json_keyfile"])
	if err != nil {
		return nil, loginFault(err)
	}
	options := []option.ClientOption{option.WithAuthCredentials(identity), option.WithTelemetryDisabled()}
	if endpoint := settings["endpoint"]; endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimRight(endpoint, "/")+"/"))
	}
	api, err := compute.NewService(ctx, options...)
	return &platform{api: api, settings: settings, project: settings["project"], installer: installer}, err
}

// logIn gets the first token at once, so that a bad key is not taken for a request that went astray.
func logIn(ctx context.Context, keyFile string) (identity *auth.Credentials, err error) {
	options := &credentials.DetectOptions{Scopes: []string{compute.ComputeScope}}
	if keyFile == "" {
		identity, err = credentials.DetectDefault(options)
	} else {
		identity, err = credentials.NewCredentialsFromFile(credentials.ServiceAccount, keyFile, options)
	}
	if err == nil {
		_, err = identity.Token(ctx)
	}
	return identity, err
}

// loginFault blames the credentials unless the token service was out of reach or of order.
func loginFault(err error) *model.Fault {
	kind := model.BadCredentials
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		kind = model.Unclear
	} else if refusal, ok := errors.AsType[*auth.Error](err); ok && refusal.Response != nil {
		if status := refusal.Response.StatusCode; status == http.StatusTooManyRequests {
			kind = model.Throttled
		} else if status >= http.StatusInternalServerError {
			kind = model.Unclear
		}
	}
	return newFault(kind, "cannot log in to Google", err.Error())
}

// Account has no zone in it, since a listing covers them all.
func (p *platform) Account(context.Context) (string, error) {
	if endpoint, err := url.Parse(p.settings["endpoint"]); err == nil && endpoint.Host != "" {
		return p.project + "@" + endpoint.Host, nil
	}
	return p.project, nil
}

func (p *platform) owns(labels map[string]string) bool {
	return p.installer != "" && labels[protocol.InstallerTag] == p.installer
}
