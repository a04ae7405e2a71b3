package cli

import (
	"fmt"
	"os"
	"runtime/debug"

	"k8s.io/apimachinery/pkg/api/resource"
)

// memoryLimitVariable holds the container's limit.
const memoryLimitVariable = "CHANDLER_MEMORY_LIMIT"

// limitMemory returns the container's limit, or zero, and keeps garbage from filling it. Go's limit is soft, and
// leaves out the binary's own pages.
func limitMemory() (int64, error) {
	text := os.Getenv(memoryLimitVariable)
	if text == "" {
		return 0, nil
	}
	limit, err := resource.ParseQuantity(text)
	if err != nil || limit.Sign() <= 0 {
		return 0, fmt.Errorf("%s is %q, which is not a size such as 512Mi", memoryLimitVariable, text)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit.Value() / 5 * 4)
	}
	return limit.Value(), nil
}
