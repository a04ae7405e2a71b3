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

	t.Setenv(memoryLimitVariable, "10G")
	t.Setenv("GOMEMLIMIT", "off")
	require.NoError(t, limitMemory())
	assert.Equal(t, before, debug.SetMemoryLimit(-1))

	t.Setenv("GOMEMLIMIT", "")
	require.NoError(t, limitMemory())
	assert.EqualValues(t, 8e9, debug.SetMemoryLimit(-1))

	t.Setenv(memoryLimitVariable, "much")
	assert.ErrorContains(t, limitMemory(), `CHANDLER_MEMORY_LIMIT is "much"`)
}
