package testbed

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/chandler-olm/chandler/internal/controller/manager"
	"github.com/chandler-olm/chandler/internal/dev/sandbox"
	"github.com/chandler-olm/chandler/internal/image"
)

// Start runs the controller in this process.
func (b *Bed) Start() *Bed {
	b.t.Helper()
	config := rest.CopyConfig(b.Config)
	config.Wrap(b.API.wrap)
	ctx, cancel := context.WithCancel(context.Background())
	listening, ended := make(chan string, 1), make(chan error, 1)
	options := manager.Options{
		Config: config, CacheDir: b.CacheDir, Clock: b.Clock,
		Images:   image.Options{StallTimeout: 3 * time.Second},
		Logger:   logr.FromSlogHandler(slog.NewTextHandler(&b.logs, nil)),
		OnListen: func(url string) { listening <- url },
	}
	if b.NewBudget != nil {
		options.Store.Budget = b.NewBudget()
	}
	go func() { ended <- manager.Run(ctx, options) }()
	b.stop = func() {
		cancel()
		assert.NoError(b.t, <-ended)
	}
	select {
	case b.URL = <-listening:
	case err := <-ended:
		b.stop = nil
		b.t.Fatalf("the controller ended at its start: %v", err)
	}
	return b
}

// StartProcess runs the built binary as the controller, and returns its process. Stop kills it.
func (b *Bed) StartProcess(flags ...string) *os.Process {
	b.t.Helper()
	upstream, err := url.Parse(b.Config.Host)
	require.NoError(b.t, err)
	transport, err := rest.TransportFor(b.Config)
	require.NoError(b.t, err)
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite:       func(request *httputil.ProxyRequest) { request.SetURL(upstream) },
		Transport:     b.API.wrap(transport),
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	})
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	kubeconfig, err := sandbox.Kubeconfig(&rest.Config{Host: proxy.URL, BearerToken: b.Config.BearerToken, TLSClientConfig: rest.TLSClientConfig{CAData: authority}})
	require.NoError(b.t, err)
	path := filepath.Join(b.t.TempDir(), "kubeconfig")
	require.NoError(b.t, os.WriteFile(path, kubeconfig, 0o600))

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b.t, err)
	require.NoError(b.t, free.Close())
	b.URL = "http://" + free.Addr().String()
	command := exec.Command(b.Binary(), "controller", "--kubeconfig", path, "--cache-dir", b.CacheDir, "--listen", free.Addr().String())
	command.Args = append(command.Args, flags...)
	command.Stdout, command.Stderr = &b.logs, &b.logs
	require.NoError(b.t, command.Start())
	b.stop = func() {
		// The test may have killed it already, and a killed process always ends in an error.
		_ = command.Process.Kill()
		_ = command.Wait()
		proxy.CloseClientConnections()
		proxy.Close()
	}
	b.Eventually(func(c *assert.CollectT) {
		response, err := http.Get(b.URL + "/readyz")
		require.NoError(c, err)
		require.NoError(c, response.Body.Close())
	})
	return command.Process
}

// Stop ends the controller, if one runs.
func (b *Bed) Stop() {
	if b.stop != nil {
		b.stop()
		b.stop = nil
	}
}

// Restart replaces the controller with one that remembers nothing but its disk cache.
func (b *Bed) Restart() {
	b.Stop()
	b.Start()
}

// Metrics returns what the controller serves at /metrics.
func (b *Bed) Metrics() string {
	b.t.Helper()
	response, err := http.Get(b.URL + "/metrics")
	require.NoError(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	return string(text)
}

// Log returns all that the controllers have logged.
func (b *Bed) Log() string { return b.logs.String() }

var binaryDir string

var buildBinary = sync.OnceValue(func() (err error) {
	if binaryDir, err = os.MkdirTemp("", "chandler-binary-"); err != nil {
		return err
	}
	if output, err := exec.Command("go", "build", "-o", binaryDir, "github.com/chandler-olm/chandler/cmd/chandler").CombinedOutput(); err != nil {
		return fmt.Errorf("building chandler: %w\n%s", err, output)
	}
	return nil
})

// Binary returns the path of chandler, which it builds once. CHANDLER_TEST_BINARY names another, to compare with.
func (b *Bed) Binary() string {
	b.t.Helper()
	if other := os.Getenv("CHANDLER_TEST_BINARY"); other != "" {
		return other
	}
	require.NoError(b.t, buildBinary())
	return filepath.Join(binaryDir, "chandler")
}

func removeBinary() { os.RemoveAll(binaryDir) }

// Clock is the real clock, moved forward.
type Clock struct{ ahead atomic.Int64 }

func (c *Clock) Now() time.Time                  { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Advance moves the clock. The controller's timers do not notice, so a test pokes the extension next.
func (c *Clock) Advance(d time.Duration) { c.ahead.Add(int64(d)) }

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logBuffer) tail() string {
	text := l.String()
	return text[max(0, len(text)-4000):]
}
