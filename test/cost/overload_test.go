package cost

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	tb "github.com/chandler-olm/chandler/test/support/testbed"
)

const overloadTime = 6 * time.Second

// clients each send one text, and read nothing.
type clients struct {
	name  string
	count int
	text  string
}

func overloads(b *testing.B) []clients {
	const routes = "/catalogs/large/api/v1/"
	post := func(query string, variables map[string]string) string {
		body, err := json.Marshal(map[string]any{"query": query, "variables": variables})
		require.NoError(b, err)
		return fmt.Sprintf("POST %sgraphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", routes, len(body), body)
	}
	get := func(headers string) string {
		return "GET " + routes + "all HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n"
	}
	var aliases string
	for i := range 18 {
		aliases += fmt.Sprintf(" a%d: bundles(first: 1000) { nodes { json } }", i)
	}
	return []clients{
		{"aliases", 64, post("{"+aliases+" }", nil)},
		{"searches", 300, post("query($text: String) { packages(search: $text) { nodes { name } } }", map[string]string{"text": strings.Repeat("a", 1e6)})},
		{"queries", 600, strings.Repeat(post("{ bundles(first: 100) { nodes { name image } } }", nil), 40)},
		{"downloads", 600, get("Accept-Encoding: zstd\r\n")},
		{"headers", 300, get(strings.Repeat("A: b\r\n", 90_000))},
		{"half-bodies", 500, get("Content-Length: 1000\r\n") + "half"},
		{"silence", 5000, ""},
	}
}

// BenchmarkOverload sends the catalog service clients that read nothing: of one kind, of all kinds, and of all kinds while
// the densest catalogs load. Run it with -benchtime=1x.
func BenchmarkOverload(b *testing.B) {
	all := overloads(b)
	pause := func(*testing.B, *tb.Bed) { time.Sleep(overloadTime) }
	for _, kind := range all {
		b.Run(kind.name, func(b *testing.B) { measureOverload(b, []clients{kind}, pause) })
	}
	mix := slices.Clone(all)
	for i := range mix {
		mix[i].count = 100
	}
	b.Run("mix", func(b *testing.B) { measureOverload(b, mix, pause) })
	b.Run("mix-and-loads", func(b *testing.B) {
		measureOverload(b, mix, func(b *testing.B, bed *tb.Bed) { bed.AwaitServing(addDenseCatalogs(b, bed)...) })
	})
}

// measureOverload sends the clients anew every few seconds, until meanwhile returns.
func measureOverload(b *testing.B, kinds []clients, meanwhile func(*testing.B, *tb.Bed)) {
	b.Setenv("CHANDLER_MEMORY_LIMIT", "512Mi")
	bed := tb.New(b)
	addRealCatalog(b, bed)
	process := bed.StartProcess("--role=catalog")
	bed.AwaitServing("large")
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB/before")

	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var running sync.WaitGroup
	for _, kind := range kinds {
		for range kind.count {
			running.Go(func() {
				for ctx.Err() == nil {
					sendAndIgnore(ctx, strings.TrimPrefix(bed.URL, "http://"), kind.text)
				}
			})
		}
	}
	var disk int64
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			disk = max(disk, namelessBytes(process))
		}
	})
	meanwhile(b, bed)
	stop()
	running.Wait()
	b.ReportMetric(tb.PeakMiB(b, process), "peak-MiB")
	b.ReportMetric(float64(disk>>20), "disk-MiB")
	b.ReportMetric(0, "ns/op")
}

// sendAndIgnore takes no notice of errors, since the server is free to drop it.
func sendAndIgnore(ctx context.Context, address, text string) {
	ctx, cancel := context.WithTimeout(ctx, overloadTime)
	defer cancel()
	if connection, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
		context.AfterFunc(ctx, func() { connection.Close() })
		_ = connection.(*net.TCPConn).SetReadBuffer(4 << 10)
		_, _ = io.WriteString(connection, text)
	}
	<-ctx.Done()
}

// namelessBytes adds up the files that a process has open and has removed, which is how replies wait on disk.
func namelessBytes(process *os.Process) (total int64) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", process.Pid))
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasSuffix(target, " (deleted)") {
			if info, err := os.Stat(descriptor); err == nil {
				total += info.Size()
			}
		}
	}
	return total
}
