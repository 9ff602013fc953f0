// Package openapi derives the API's description from its routes and types.
package openapi

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"cluster/tortuga/engine/api"
)

type document struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"info"`
	Security   []map[string][]string           `json:"security"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		Schemas         map[string]*jsonschema.Schema `json:"schemas"`
		SecuritySchemes map[string]scheme             `json:"securitySchemes"`
	} `json:"components"`
}

type scheme struct {
	Type   string `json:"type"`
	Scheme string `json:"scheme"`
}

type operation struct {
	ID          string          `json:"operationId"`
	Summary     string          `json:"summary"`
	Description string          `json:"description"`
	Tags        []string        `json:"tags"`
	Parameters  []parameter     `json:"parameters,omitempty"`
	RequestBody *body           `json:"requestBody,omitempty"`
	Responses   map[string]body `json:"responses"`
}

type parameter struct {
	Name        string             `json:"name"`
	In          string             `json:"in"`
	Description string             `json:"description,omitempty"`
	Required    bool               `json:"required,omitempty"`
	Schema      *jsonschema.Schema `json:"schema"`
}

type body struct {
	Description string           `json:"description,omitempty"`
	Content     map[string]media `json:"content"`
}

type media struct {
	Schema *jsonschema.Schema `json:"schema,omitempty"`
}

const jsonType = "application/json"

var callers = map[api.Access]string{
	api.Unrestricted: "For unrestricted admins.",
	api.Granted:      "For any admin, within the profiles that they were granted.",
	api.OwnAccount:   "For any admin on their own account, and for unrestricted admins on any.",
}

// Document is an OpenAPI 3.1 description of the admins' operations.
func Document(version string) ([]byte, error) {
	d := &document{OpenAPI: "3.1.0", Paths: map[string]map[string]operation{}, Security: []map[string][]string{{"password": {}}, {"token": {}}}}
	d.Info.Title, d.Info.Version = "Tortuga", version
	d.Components.Schemas = map[string]*jsonschema.Schema{}
	d.Components.SecuritySchemes = map[string]scheme{"password": {"http", "basic"}, "token": {"http", "bearer"}}
	for _, route := range api.Operations {
		if d.Paths[route.Path] == nil {
			d.Paths[route.Path] = map[string]operation{}
		}
		d.Paths[route.Path][strings.ToLower(route.Method)] = d.describe(route)
	}
	return json.MarshalIndent(d, "", "  ")
}

func (d *document) describe(route api.Operation) operation {
	answer := body{Description: "Done", Content: map[string]media{route.Content: {}}}
	switch route.Content {
	case "":
		answer.Content = map[string]media{jsonType: {d.refer(route.Out)}}
	case api.Lines:
		answer.Content[api.Lines] = media{d.refer(route.Out)}
	}
	described := operation{ID: route.Name, Summary: route.Summary, Description: callers[route.Access], Tags: strings.Split(route.Path, "/")[2:3],
		Responses: map[string]body{"200": answer, "default": {Description: "Refused; the code is the command's exit status",
			Content: map[string]media{jsonType: {d.refer(reflect.TypeFor[api.Failure]())}}}}}
	if strings.Contains(route.Path, "{name}") {
		described.Parameters = []parameter{{Name: "name", In: "path", Required: true, Schema: &jsonschema.Schema{Type: "string"}}}
	}
	switch input := schemaOf(route.In); {
	case route.In == reflect.TypeFor[api.Upload]():
		described.RequestBody = &body{Content: map[string]media{"application/octet-stream": {}}}
	case route.HasBody() && len(input.Properties) > 0:
		described.RequestBody = &body{Content: map[string]media{jsonType: {d.refer(route.In)}}}
	default:
		for _, name := range input.PropertyOrder {
			field := input.Properties[name]
			described.Parameters = append(described.Parameters, parameter{name, "query", field.Description, slices.Contains(input.Required, name), field})
		}
	}
	return described
}

// refer puts a type among the components, where generators find its name.
func (d *document) refer(t reflect.Type) *jsonschema.Schema {
	if t.Kind() == reflect.Slice {
		return &jsonschema.Schema{Type: "array", Items: d.refer(t.Elem())}
	}
	d.Components.Schemas[t.Name()] = schemaOf(t)
	return &jsonschema.Schema{Ref: "#/components/schemas/" + t.Name()}
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	text := &jsonschema.Schema{Type: "string"}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[netip.Addr](): text, reflect.TypeFor[netip.Prefix](): text}})
	if err != nil {
		panic(err) // a route was declared with a type that JSON cannot carry
	}
	leaveOpen(schema)
	return schema
}

// leaveOpen keeps generated clients working when a later release adds a field.
func leaveOpen(schema *jsonschema.Schema) {
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Not != nil {
		schema.AdditionalProperties = nil
	}
	for _, field := range schema.Properties {
		leaveOpen(field)
	}
	if schema.Items != nil {
		leaveOpen(schema.Items)
	}
}
