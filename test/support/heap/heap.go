// Package heap measures what a test keeps in memory.
package heap

import "runtime"

// Live returns the bytes that are reachable. Tests that run in parallel count too.
func Live() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
