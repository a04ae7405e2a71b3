// Package support groups what only tests use. It may import any package, and nothing under cmd or
// internal may import it, tests aside.
//
//   - sandboxtest starts a control plane for a package's tests.
//   - testbed runs the whole controller against it and a registry, with faults injected.
//   - storetest makes catalog stores and snapshots.
//   - realdata finds the real operators and catalogs under CHANDLER_REFERENCE.
//   - heap measures what a test keeps in memory.
//   - seeded makes property tests draw the same cases on every run.
package support
