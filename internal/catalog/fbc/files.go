package fbc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/text/decode"
)

// File is a file that may hold catalog objects.
type File struct {
	Path string
	Info fs.FileInfo
}

// Files lists, in path order, the files that [Read] looks into, and warns of what it leaves out
// without having been told to by an .indexignore file.
func Files(fsys fs.FS) ([]File, []*Finding, error) {
	return listFiles(context.Background(), fsys)
}

func listFiles(ctx context.Context, fsys fs.FS) ([]File, []*Finding, error) {
	l := lister{fsys: fsys}
	err := l.walk(ctx, ".", 0, nil)
	return l.files, l.skipped, err
}

type lister struct {
	fsys    fs.FS
	files   []File
	skipped []*Finding
}

func (l *lister) walk(ctx context.Context, dir string, depth int, rules []ignoreRule) error {
	entries, err := fs.ReadDir(l.fsys, dir)
	if err != nil {
		return fmt.Errorf("listing the catalog's files: %w", err)
	}
	const perEntry = 512
	if err := budget.Take(ctx, int64(len(entries)*(perEntry+2*len(dir)))); err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ignoreFile }) {
		own, err := l.readIgnore(path.Join(dir, ignoreFile), depth)
		if err != nil {
			return err
		}
		rules = append(rules, own...)
		if size := sizeOfRules(rules); size > maxIgnoreElements {
			return findingf(Position{File: path.Join(dir, ignoreFile)}, "its patterns and those above it have %d path elements, and the limit is %d", size, maxIgnoreElements)
		}
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case entry.Name() == ignoreFile || ignored(rules, name, entry.IsDir()):
		case isToolData(entry):
			l.skip(name, "it is the private data of another program")
		case entry.IsDir():
			err = l.walk(ctx, name, depth+1, rules)
		default:
			err = l.add(name, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isToolData recognises version control, the resource forks of macOS, and the inner folders of a
// mounted ConfigMap, whose files are reached through links.
func isToolData(entry fs.DirEntry) bool {
	name := entry.Name()
	return name == ".git" || name == "__MACOSX" || strings.HasPrefix(name, "._") ||
		(strings.HasPrefix(name, "..") && !entry.Type().IsRegular())
}

func (l *lister) add(name string, entry fs.DirEntry) error {
	info, err := fs.Stat(l.fsys, name)
	switch {
	case err != nil && entry.Type()&fs.ModeSymlink != 0:
		l.skip(name, "it is a link that leads nowhere")
	case err != nil:
		return fmt.Errorf("listing the catalog's files: %w", err)
	case info.IsDir():
		l.skip(name, "links to folders are not followed")
	case !info.Mode().IsRegular():
		l.skip(name, "it is not a regular file")
	default:
		l.files = append(l.files, File{name, info})
	}
	return nil
}

func (l *lister) skip(name, why string) {
	l.skipped = append(l.skipped, findingf(Position{File: name}, "skipped: %s", why))
}

func (l *lister) readIgnore(name string, depth int) ([]ignoreRule, error) {
	const limit = 1 << 20
	if info, err := fs.Stat(l.fsys, name); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, errors.Join(findingf(Position{File: name}, "must be a regular file of at most %d bytes", limit), err)
	}
	content, err := fs.ReadFile(l.fsys, name)
	text, _ := decode.Bytes(content)
	return parseIgnore(string(text), depth), err
}
