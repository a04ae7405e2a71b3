package cli

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheHeapLeavesRoomInTheContainer(t *testing.T) {
	before := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(before)
	requireLimit := func() {
		limit, err := limitMemory()
		require.NoError(t, err)
		require.EqualValues(t, 1e10, limit)
	}

	t.Setenv(memoryLimitVariable, "10G")
	t.Setenv("GOMEMLIMIT", "off")
	requireLimit()
	assert.Equal(t, before, debug.SetMemoryLimit(-1))

	t.Setenv("GOMEMLIMIT", "")
	requireLimit()
	assert.EqualValues(t, 8e9, debug.SetMemoryLimit(-1))

	t.Setenv(memoryLimitVariable, "much")
	_, err := limitMemory()
	assert.ErrorContains(t, err, `CHANDLER_MEMORY_LIMIT is "much"`)
}
