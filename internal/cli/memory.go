package cli

import (
	"fmt"
	"os"
	"runtime/debug"

	"k8s.io/apimachinery/pkg/api/resource"
)

// memoryLimitVariable holds the container's limit.
const memoryLimitVariable = "CHANDLER_MEMORY_LIMIT"

// limitMemory keeps garbage from filling the container. Go's limit is soft, and leaves out the binary's own pages.
func limitMemory() error {
	text := os.Getenv(memoryLimitVariable)
	if text == "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	limit, err := resource.ParseQuantity(text)
	if err != nil || limit.Sign() <= 0 {
		return fmt.Errorf("%s is %q, which is not a size such as 512Mi", memoryLimitVariable, text)
	}
	debug.SetMemoryLimit(limit.Value() / 5 * 4)
	return nil
}
