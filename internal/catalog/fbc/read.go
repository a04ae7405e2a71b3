package fbc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/catalog/rawjson"
	"github.com/chandler-olm/chandler/internal/text/decode"
)

// Report is what reading a catalog gives besides its objects.
type Report struct {
	Warnings Warnings
	// Modified is the time of the newest file that held an object.
	Modified time.Time
}

// document is a piece of a file that parses by itself.
type document struct {
	at   Position
	text []byte
	// values is the most that parsing can make.
	values int
	// outline is that of text, if it is JSON.
	outline rawjson.Outline
	parse   func(document, Limits, *parsed) error
}

// parsed is what one document holds.
type parsed struct {
	objects  []*Object
	warnings []*Finding
}

func (p *parsed) warn(at Position, format string, args ...any) {
	if len(p.warnings) <= maxWarnings {
		p.warnings = append(p.warnings, findingf(at, format, args...))
	}
}

// job is a document on its way through a worker, or else a ready result.
type job struct {
	parsed
	doc      document
	modified time.Time
	weight   int64
	err      error
	done     sync.WaitGroup
}

// maxWeightInFlight bounds the documents between the files and the visitor, and with that the memory in use
// on any number of cores.
const maxWeightInFlight = 8 << 20

// weight goes by bytes and values. A document near a limit has all of it, and so is parsed alone.
func (d document) weight() int64 {
	const perValue = 32
	return min(int64(len(d.text))+perValue*int64(d.values), maxWeightInFlight)
}

// textCopies is how often a document's text is in memory while it is parsed, with the room that its buffers have to spare.
const textCopies = 5

// footprint estimates the memory of parsing as many documents like this one as can be at once, if it is the nth.
func (d document) footprint(nth int) int64 {
	const perValue = 400
	together := min(int64(min(nth, runtime.GOMAXPROCS(0))), maxWeightInFlight/max(d.weight(), 1))
	return together * (textCopies*int64(len(d.text)) + perValue*int64(d.values))
}

// Read calls visit, on the calling goroutine, for each object of the catalog in fsys, in path and then
// document order. Content that does not parse or passes a limit gives an error that holds a [*Finding].
// It works within the budget of ctx.
func Read(ctx context.Context, fsys fs.FS, limits Limits, visit func(*Object) error) (*Report, error) {
	files, skipped, err := listFiles(ctx, fsys)
	if err != nil {
		return nil, err
	}
	report := &Report{}
	report.Warnings.Add(skipped...)

	workers := runtime.GOMAXPROCS(0)
	r := &reader{
		fsys:     fsys,
		limits:   limits.WithDefaults(),
		inFlight: semaphore.NewWeighted(maxWeightInFlight),
		ordered:  make(chan *job, 32*workers),
		work:     make(chan *job, 32*workers),
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() { r.split(ctx, files) })
	for range workers {
		running.Go(func() { r.parse(ctx) })
	}
	if err := r.collect(ctx, report, visit); err != nil {
		return nil, err
	}
	return report, nil
}

type reader struct {
	fsys     fs.FS
	limits   Limits
	inFlight *semaphore.Weighted
	// Each job goes into ordered, and then into work unless it is a ready result.
	ordered, work chan *job
	// used counts the bytes of the files that are read for their objects.
	used      int64
	documents int
}

func (r *reader) collect(ctx context.Context, report *Report, visit func(*Object) error) error {
	var size int64
	for j := range r.ordered {
		if j.done.Wait(); ctx.Err() != nil {
			break
		}
		if j.err != nil {
			return j.err
		}
		report.Warnings.Add(j.warnings...)
		for _, object := range j.objects {
			if size += int64(len(object.JSON)); size > r.limits.Bytes {
				return r.sizeError(object.Position)
			}
			if j.modified.After(report.Modified) {
				report.Modified = j.modified
			}
			if err := visit(object); err != nil {
				return err
			}
		}
		r.inFlight.Release(j.weight)
	}
	return ctx.Err()
}

func (r *reader) parse(ctx context.Context) {
	for j := range r.work {
		if ctx.Err() == nil {
			j.err = j.doc.parse(j.doc, r.limits, &j.parsed)
		}
		j.doc.text = nil
		j.done.Done()
	}
}

func (r *reader) split(ctx context.Context, files []File) {
	defer close(r.work)
	defer close(r.ordered)
	for _, file := range files {
		warning, err := r.splitFile(ctx, file)
		result := &job{err: err}
		if warning != nil {
			result.warnings = []*Finding{warning}
		}
		if r.enqueue(ctx, result) != nil || err != nil {
			return
		}
	}
}

func (r *reader) enqueue(ctx context.Context, j *job) error {
	select {
	case r.ordered <- j:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *reader) splitFile(ctx context.Context, file File) (warning *Finding, err error) {
	at := Position{File: file.Path}
	split, warning, err := r.chooseSyntax(ctx, file)
	if split == nil {
		return warning, err
	}
	if r.used += file.Info.Size(); r.used > r.limits.Bytes {
		return nil, r.sizeError(at)
	}
	invalid, err := r.scan(ctx, file, split, func(doc document) error {
		j := &job{doc: doc, modified: file.Info.ModTime(), weight: doc.weight()}
		j.done.Add(1)
		if err := r.inFlight.Acquire(ctx, j.weight); err != nil {
			return err
		}
		if err := r.enqueue(ctx, j); err != nil {
			return err
		}
		r.work <- j
		return nil
	})
	if invalid {
		warning = findingf(at, "bytes that are not UTF-8 are read as U+FFFD; save the file as UTF-8")
	}
	return warning, err
}

func (r *reader) sizeError(at Position) error {
	return findingf(at, "the catalog is larger than the limit of %d bytes", r.limits.Bytes)
}

// splitter cuts a file of one syntax into documents.
type splitter func(*window, Limits, func(document) error) error

// scan runs a splitter over a file, and reports whether the file had bytes that are not UTF-8.
func (r *reader) scan(ctx context.Context, file File, split splitter, emit func(document) error) (invalid bool, err error) {
	content, err := r.fsys.Open(file.Path)
	if err != nil {
		return false, fmt.Errorf("reading the catalog: %w", err)
	}
	defer content.Close()
	text := decode.NewReader(content)
	// Documents also wait to be parsed, and their objects to be visited.
	queued := 2 * min(r.used, maxWeightInFlight)
	admit := func(size int64) error { return budget.Reach(ctx, "documents", queued+textCopies*size) }
	err = split(&window{source: text, at: Position{file.Path, 1}, admit: admit}, r.limits, func(doc document) error {
		r.documents++
		if err := budget.Reach(ctx, "documents", queued+doc.footprint(r.documents)); err != nil {
			return err
		}
		return emit(doc)
	})
	return text.Invalid, err
}

// chooseSyntax decides how to read a file. Without a splitter, the file is skipped with the warning or
// refused with the error. Where name and first character agree, as they nearly always do, it costs nothing;
// otherwise the file is tried first, so that none is ever used in part.
func (r *reader) chooseSyntax(ctx context.Context, file File) (splitter, *Finding, error) {
	extension := strings.ToLower(path.Ext(file.Path))
	namedJSON := extension == ".json" || extension == ".jsonl"
	namedYAML := extension == ".yaml" || extension == ".yml"

	var bracket, binary bool
	_, err := r.scan(ctx, file, func(w *window, _ Limits, _ func(document) error) error {
		first, _ := w.peek()
		bracket, binary = first == '{' || first == '[', strings.Contains(string(w.data), "\x00")
		return w.failure()
	}, nil)

	switch {
	case err != nil && (namedJSON || namedYAML):
		return nil, nil, err
	case namedJSON && bracket:
		return splitJSON, nil, nil
	case namedYAML && !bracket:
		return splitYAML, nil, nil
	case namedJSON:
		if objects, err := r.try(ctx, file, splitYAML); err == nil && objects > 0 {
			return splitYAML, findingf(Position{File: file.Path}, "read as YAML, in spite of its name"), nil
		}
		return splitJSON, nil, nil
	case err == nil && !binary || namedYAML:
		var split splitter
		var objects int
		split, objects, err = r.tryBoth(ctx, file, bracket)
		if namedYAML || (err == nil && objects > 0) {
			return split, nil, nil
		}
		if finding, ok := errors.AsType[*Finding](err); ok && objects > 0 {
			return nil, findingf(finding.Position, "the whole file is skipped, though it starts with catalog objects: %s", finding.Message), nil
		}
	}
	if errors.Is(err, budget.ErrTooLarge) {
		return nil, nil, err
	}
	if _, isContent := errors.AsType[*Finding](err); err != nil && !isContent {
		return nil, findingf(Position{File: file.Path}, "skipped: %v", err), ctx.Err()
	}
	return nil, findingf(Position{File: file.Path}, "skipped: it holds no catalog objects"), nil
}

// tryBoth returns the syntax in which the file parses, or else the one that gets further.
func (r *reader) tryBoth(ctx context.Context, file File, bracket bool) (splitter, int, error) {
	var jsonObjects int
	var jsonErr error
	if bracket {
		if jsonObjects, jsonErr = r.try(ctx, file, splitJSON); jsonErr == nil {
			return splitJSON, jsonObjects, nil
		}
	}
	objects, err := r.try(ctx, file, splitYAML)
	if err != nil && jsonObjects > 0 && jsonObjects >= objects {
		return splitJSON, jsonObjects, jsonErr
	}
	return splitYAML, objects, err
}

// try counts a file's objects, up to the first error.
func (r *reader) try(ctx context.Context, file File, split splitter) (objects int, err error) {
	var size int64
	_, err = r.scan(ctx, file, split, func(doc document) error {
		var p parsed
		if err := errors.Join(ctx.Err(), doc.parse(doc, r.limits, &p)); err != nil {
			return err
		}
		objects += len(p.objects)
		if size += int64(len(doc.text)); size > r.limits.Bytes {
			return io.EOF
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		return objects, nil // Enough is known: if the file is used, it passes the limit.
	}
	return objects, err
}
