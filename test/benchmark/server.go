package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// server is a running `chandler serve`, with one catalog called "bench".
type server struct {
	cmd *exec.Cmd
	url string
	// startup runs from the start of the process to the reply to a first query.
	startup time.Duration
	client  *http.Client
}

// startServer gives each folder a cache of its own, which a later start finds warm.
func startServer(ctx context.Context, binary, folder string) (*server, error) {
	s := &server{
		cmd: exec.CommandContext(ctx, binary, "serve", "--listen", "127.0.0.1:0", "--cache-dir", folder+"-cache", "bench="+folder),
		// Each workload says for itself whether it takes compression.
		client: &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: clients + 1}},
	}
	var log bytes.Buffer
	s.cmd.Stderr = &log
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if s.url = strings.TrimSpace(strings.TrimPrefix(line, "Serving on ")); err == nil {
		_, err = s.send(ctx, request{query: `{ packages(first: 1) { nodes { name displayName } } }`})
	}
	if s.startup = time.Since(start); err != nil {
		s.stop()
		return nil, fmt.Errorf("starting the server: %w\n%s", err, &log)
	}
	return s, nil
}

func (s *server) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

type usage struct {
	cpu           time.Duration
	heapAndStacks float64
}

var metricLine = regexp.MustCompile(`(?m)^(process_cpu_seconds_total|go_memstats_(?:heap|stack)_inuse_bytes) (\S+)$`)

// usage asks the server itself. Its CPU time is user and system time, in steps of 10 ms.
func (s *server) usage(ctx context.Context) (used usage, err error) {
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/metrics", nil)
	if err != nil {
		return used, err
	}
	response, err := s.client.Do(get)
	if err != nil {
		return used, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	metrics := metricLine.FindAllSubmatch(text, -1)
	if len(metrics) != 3 {
		return used, errors.Join(err, errors.New("the server does not report its CPU time and memory on this system"))
	}
	for _, metric := range metrics {
		value, err := strconv.ParseFloat(string(metric[2]), 64)
		if err != nil {
			return used, err
		}
		if bytes.HasPrefix(metric[1], []byte("process")) {
			used.cpu = time.Duration(value * float64(time.Second))
		} else {
			used.heapAndStacks += value
		}
	}
	return used, nil
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakResident is known on Linux only.
func (s *server) peakResident() string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if match := peakLine.FindSubmatch(status); match != nil {
		kibibytes, _ := strconv.Atoi(string(match[1]))
		return fmt.Sprintf("%d MiB", kibibytes>>10)
	}
	return "unknown"
}
