package fbc_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/test/support/heap"
)

func TestACategoryDoesNotKeepItsWholeAnnotationInMemory(t *testing.T) {
	const bundles, padding = 16, 1 << 20
	text := fmt.Sprintf(`{"schema": "olm.bundle", "properties": [{"type": "olm.csv.metadata", "value": {"annotations": {"categories": "Pots%s"}}}]}`, strings.Repeat(" ", padding))
	before := heap.Live()
	var displays []fbc.Display
	_, err := fbc.Read(t.Context(), fstest.MapFS{"c.json": {Data: []byte(strings.Repeat(text, bundles))}}, fbc.Limits{}, func(object *fbc.Object) error {
		displays = append(displays, object.Bundle.Display)
		return nil
	})
	require.NoError(t, err)
	assert.Less(t, heap.Live()-before, int64(bundles*padding/4))
	assert.Equal(t, []string{"Pots"}, displays[bundles-1].Categories)
}
