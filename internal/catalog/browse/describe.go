package browse

import (
	"context"
	"fmt"
	"slices"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
)

// Describe returns the properties of a package's bundles. It asks for their types first, so that no manifests cross the network.
func (c Catalog) Describe(ctx context.Context, name string) ([]fbc.Description, error) {
	var outline struct {
		Package struct {
			Bundles []struct {
				Name, Version string
				Properties    []fbc.Property
			}
		}
	}
	variables := map[string]any{"name": name}
	if err := c.ask(ctx, `query($name: String!) { package(name: $name) { bundles { name version properties { type } } } }`, variables, &outline); err != nil {
		return nil, err
	}
	bundles := outline.Package.Bundles
	var parameters, fields string
	aliases := map[string]string{}
	var descriptions []fbc.Description
	for i := range bundles {
		bundles[i].Properties = slices.DeleteFunc(bundles[i].Properties, func(p fbc.Property) bool { return !fbc.Describes(p.Type) })
		descriptions = append(descriptions, fbc.Description{Name: bundles[i].Name, Version: bundles[i].Version, Properties: slices.Values(bundles[i].Properties)})
		for _, property := range bundles[i].Properties {
			if aliases[property.Type] == "" {
				alias := fmt.Sprint("t", len(aliases))
				aliases[property.Type], variables[alias] = alias, property.Type
				parameters += fmt.Sprintf(", $%s: String", alias)
				fields += fmt.Sprintf(" %s: properties(type: $%[1]s) { value }", alias)
			}
		}
	}
	if len(aliases) == 0 {
		return descriptions, nil
	}

	var values struct {
		Package struct{ Bundles []map[string][]fbc.Property }
	}
	if err := c.ask(ctx, "query($name: String!"+parameters+") { package(name: $name) { bundles {"+fields+" } } }", variables, &values); err != nil {
		return nil, err
	}
	for i, bundle := range bundles {
		for p, property := range bundle.Properties {
			alias := aliases[property.Type]
			if len(values.Package.Bundles) != len(bundles) || len(values.Package.Bundles[i][alias]) == 0 {
				return nil, fmt.Errorf("the catalog %s changed while it was read; try again", c.Name)
			}
			left := values.Package.Bundles[i]
			bundle.Properties[p].Value, left[alias] = left[alias][0].Value, left[alias][1:]
		}
	}
	return descriptions, nil
}
