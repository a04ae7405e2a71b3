package browse

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/catalog/server"
	"github.com/chandler-olm/chandler/internal/catalog/store"
	"github.com/chandler-olm/chandler/test/support/realdata"
	"github.com/chandler-olm/chandler/test/support/storetest"
)

func served(catalogs *store.Store, name string) Catalog {
	handler := server.New(catalogs, server.Options{})
	return Catalog{name, func(ctx context.Context, query string, variables map[string]any, result any) error {
		body, _ := json.Marshal(map[string]any{"query": query, "variables": variables})
		request, recorder := httptest.NewRequestWithContext(ctx, http.MethodPost, "/catalogs/"+name+"/api/v1/graphql", bytes.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/json")
		handler.ServeHTTP(recorder, request)
		var reply struct{ Data, Errors json.RawMessage }
		if json.Unmarshal(recorder.Body.Bytes(), &reply) != nil || reply.Errors != nil {
			return errors.New(recorder.Body.String())
		}
		return json.Unmarshal(reply.Data, result)
	}}
}

func demo(t *testing.T) Catalog {
	text := `{"schema":"olm.package","name":"demo","defaultChannel":"stable"}
{"schema":"olm.channel","package":"demo","name":"stable","entries":[{"name":"v1"},{"name":"v2"},{"name":"v3"},
 {"name":"v4","replaces":"v3","skips":["v2","absent"],"skipRange":">=1.0.0 <4.0.0"}]}
{"schema":"olm.channel","package":"demo","name":"x\"]\nclick","entries":[{"name":"v5"}]}
{"schema":"olm.deprecations","package":"demo","entries":[{"reference":{"schema":"olm.bundle","name":"v2"},"message":"old"}]}`
	for i := 1; i <= 5; i++ {
		text += fmt.Sprintf(`{"schema":"olm.bundle","package":"demo","name":"v%d","image":"registry.example/demo:%[1]d","properties":[
 {"type":"olm.package","value":{"packageName":"demo","version":"%[1]d.0.0"}},{"type":"olm.constraint","value":{"cel":{"rule":"true"}}}]}`, i)
	}
	catalogs := storetest.New(t)
	storetest.Publish(t, catalogs, "main", text)
	return served(catalogs, "main")
}

func TestMermaidDrawsEachKindOfEdgeAndKeepsNamesAsText(t *testing.T) {
	p, err := demo(t).Package(t.Context(), "demo")
	require.NoError(t, err)
	chart, _, _ := strings.Cut(p.Mermaid(), "  classDef")
	assert.Equal(t, `flowchart TB
  subgraph c0["stable (default)"]
    direction TB
    c0v0["1.0.0"]
    c0v1["2.0.0<br>deprecated"]:::deprecated
    c0v2["3.0.0"]
    c0v3["4.0.0<br>from #62;=1.0.0 #60;4.0.0"]:::head
    c0v2 --> c0v3
    c0v1 -. skips .-> c0v3
    c0v0 -. skipRange .-> c0v3
  end
  subgraph c1["x#34;#93;`+"\ufffd"+`click"]
    direction TB
    c1v0["5.0.0"]:::head
  end
`, chart)
}

func TestTheFeaturedBundleIsTheDefaultHeadUnlessThatIsLeftOut(t *testing.T) {
	catalog := demo(t)
	for versions, want := range map[string]string{"": "v4", "<3": "v2", "5.0.0": "v5"} {
		p, err := catalog.Package(t.Context(), "demo")
		require.NoError(t, err)
		require.NoError(t, p.Narrow("", versions))
		assert.Equal(t, want, p.Featured().Name)
		assert.Equal(t, "olm.constraint", p.Model().Bundles[0].Requires[0].Type)
		assert.ErrorContains(t, p.Narrow("", "9.0.0"), `no version "9.0.0"`)
	}
}

func TestAPackageIsDescribedAsItsSnapshotDescribesIt(t *testing.T) {
	catalogs := storetest.New(t)
	snapshot := storetest.Publish(t, catalogs, "main", `{"schema":"olm.package","name":"demo"}
{"schema":"olm.bundle","package":"demo","name":"v1","image":"i","properties":[{"type":"a \"b\"","value":1},{"type":"olm.bundle.object","value":{"data":"e30="}},
 {"type":"olm.package","value":{"packageName":"demo","version":"1.0.0"}},{"type":"a \"b\"","value":[2]},{"type":"bare"}]}`)
	remote, err := served(catalogs, "main").Describe(t.Context(), "demo")
	require.NoError(t, err)
	for _, descriptions := range [][]fbc.Description{remote, snapshot.Describe("demo")} {
		require.Len(t, descriptions, 1)
		assert.Equal(t, []string{"v1", "1.0.0"}, []string{descriptions[0].Name, descriptions[0].Version})
		encoded, err := json.Marshal(slices.Collect(descriptions[0].Properties))
		require.NoError(t, err)
		assert.JSONEq(t, `[{"type":"a \"b\"","value":1},
		  {"type":"olm.package","value":{"packageName":"demo","version":"1.0.0"}},{"type":"a \"b\"","value":[2]},{"type":"bare","value":null}]`, string(encoded))
	}
	remote, err = served(catalogs, "main").Describe(t.Context(), "absent")
	require.NoError(t, err)
	assert.Empty(t, remote)
}

func TestOneBrokenCatalogIsAWarningAndAllAreAnError(t *testing.T) {
	broken := served(storetest.New(t), "broken")
	var warnings []error
	matches, err := Set{[]Catalog{broken, demo(t)}, func(err error) { warnings = append(warnings, err) }}.Search(t.Context(), Filter{Words: "demo"})
	require.NoError(t, err)
	assert.Equal(t, []Match{{Name: "demo", Catalog: "main", Version: "4.0.0", DefaultChannel: "stable"}}, matches)
	assert.ErrorContains(t, errors.Join(warnings...), "reading the catalog broken")

	_, err = Set{Catalogs: []Catalog{broken}}.Package(t.Context(), "demo")
	assert.ErrorContains(t, err, "reading the catalog broken")
}

// A plan is only the controller's if its input is.
func TestRealPackagesArriveAsTheControllerHasThem(t *testing.T) {
	catalogs := storetest.New(t)
	snapshot, err := storetest.Load(catalogs, "real", os.DirFS(filepath.Join(realdata.Corpus(t, "catalogs"), "v4.20")))
	require.NoError(t, err)
	catalogs.Publish("real", snapshot)
	catalog := served(catalogs, "real")
	names, err := catalog.Names(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, snapshot.PackageNames(), names)
	for _, name := range names {
		got, err := catalog.Package(t.Context(), name)
		require.NoError(t, err)
		want, _ := snapshot.Package(name)
		assert.Equal(t, facts(t, want), facts(t, got.Model()), name)
	}
}

// facts lists a package's content in a way that no order affects.
func facts(t *testing.T, p *fbc.Package) []string {
	lines := []string{fmt.Sprint(p.Name, p.DefaultChannel, p.Deprecation, p.Problems)}
	for _, channel := range p.Channels {
		lines = append(lines, fmt.Sprint(channel))
	}
	for _, b := range p.Bundles {
		for _, property := range b.Requires {
			var value map[string]any
			require.NoError(t, json.Unmarshal(property.Value, &value))
			lines = append(lines, fmt.Sprint(b.Name, property.Type, value))
		}
		b.Requires = nil
		lines = append(lines, fmt.Sprint(b))
	}
	slices.Sort(lines)
	return lines
}
