package release

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/klauspost/compress/gzip"
	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/release/v1"

	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

const (
	labelPackage = "olm.operatorframework.io/package-name"
	labelBundle  = "olm.operatorframework.io/bundle-name"
	labelVersion = "olm.operatorframework.io/bundle-version"
	labelRelease = "olm.operatorframework.io/bundle-release"
	labelImage   = "olm.operatorframework.io/bundle-reference"

	// notesKey holds the notes: in a Helm release's labels in memory, and in an annotation when stored.
	notesKey = "olm.operatorframework.io/chandler-notes"

	maxPayload = 512 << 20
	// maxNotes is a little below the limit on an object's annotations.
	maxNotes = 250 << 10
)

// payload is the JSON of a record. Helm leaves a release's labels out; OLM v1 puts them in.
type payload struct {
	*helm.Release
	Labels map[string]string `json:"labels"`
}

// written is a payload whose info has every key of Helm 3's, which OLM v1 is built on.
type written struct {
	payload
	Info struct {
		FirstDeployed time.Time `json:"first_deployed"`
		LastDeployed  time.Time `json:"last_deployed"`
		Deleted       string    `json:"deleted"`
		Description   string    `json:"description"`
		Status        string    `json:"status"`
		Notes         string    `json:"notes,omitempty"`
	} `json:"info"`
}

// coding lets one record be encoded or decoded at a time. That waits for nothing, and takes several times its size in memory.
var coding sync.Mutex

var (
	// helmJSON reads and writes as Helm does, but in pieces.
	helmJSON = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))
	// withoutFiles passes over the chart's copies of the objects, which only OLM v1 reads.
	withoutFiles = json.WithUnmarshalers(json.UnmarshalFromFunc(func(from *jsontext.Decoder, _ *[]*common.File) error { return from.SkipValue() }))
)

// packed is a release whose chart and manifest are compressed already. They are nearly all of it, and stay the same
// when its status changes.
type packed struct {
	*helm.Release
	// bulk is a gzip member with the start of the record's JSON.
	bulk []byte
}

// pack takes the chart and the manifest out of release. The caller holds [coding].
func pack(release *helm.Release) (*packed, error) {
	bulk, err := compress(func(w io.Writer) error {
		write := func(text string) error { _, err := io.WriteString(w, text); return err }
		return errors.Join(
			write(`{"chart":`), json.MarshalWrite(w, release.Chart, helmJSON),
			write(`,"manifest":`), json.MarshalWrite(w, release.Manifest, helmJSON))
	})
	release.Chart, release.Manifest = nil, ""
	return &packed{release, bulk}, err
}

// packAs fills a new release with the content.
func (c Content) packAs(release *helm.Release) (*packed, error) {
	coding.Lock()
	defer coding.Unlock()
	release.Chart, release.Manifest = c.chart(), manifest.Format(c.Objects)
	return pack(release)
}

// repack keeps all that a stored record holds, whoever wrote it.
func repack(data []byte) (*packed, error) {
	coding.Lock()
	defer coding.Unlock()
	release, err := decode(data)
	if err != nil {
		return nil, err
	}
	return pack(release)
}

// encode returns a record's data: two gzip members, which any reader takes as one stream. The bulk comes
// first, so that its chunks stay the same too.
func (p *packed) encode() ([]byte, error) {
	labels := maps.Clone(p.Labels)
	delete(labels, notesKey)
	record := written{payload: payload{p.Release, labels}}
	record.Info.FirstDeployed, record.Info.LastDeployed = p.Info.FirstDeployed.UTC(), p.Info.LastDeployed.UTC()
	record.Info.Description, record.Info.Status, record.Info.Notes = p.Info.Description, p.Info.Status.String(), p.Info.Notes
	text, err := json.Marshal(record, helmJSON)
	if err != nil {
		return nil, err
	}
	text[0] = ',' // The bulk has opened the object.
	tail, err := compress(func(w io.Writer) error { _, err := w.Write(text); return err })
	if size := len(p.bulk) + len(tail); size > maxCompressed {
		return nil, fmt.Errorf("the release takes %d bytes compressed, and a record holds %d", size, maxCompressed)
	}
	return slices.Concat(p.bulk, tail), err
}

var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compress(write func(io.Writer) error) ([]byte, error) {
	var data bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&data)
	err := errors.Join(write(compressor), compressor.Close())
	return data.Bytes(), err
}

// CheckSize returns an error if a release cannot be recorded.
func (c Content) CheckSize(notes Notes) error {
	if size := len(notes.encode()); size > maxNotes {
		return fmt.Errorf("the list of objects that the release replaces takes %d bytes, and a record holds %d", size, maxNotes)
	}
	// A record holds each object twice, once in base64. Most releases fit even if nothing compresses.
	if 4*manifest.Size(c.Objects) < maxCompressed {
		return nil
	}
	release, err := c.packAs(&helm.Release{Info: &helm.Info{}, Labels: notes.Bundle.labels()})
	if err == nil {
		_, err = release.encode()
	}
	return err
}

func decode(data []byte, options ...json.Options) (*helm.Release, error) {
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	// This reads to the end, which is what checks the checksum.
	stored := payload{Release: &helm.Release{}}
	if err := json.UnmarshalRead(io.LimitReader(stream, maxPayload), &stored, helmJSON, json.JoinOptions(options...)); err != nil {
		return nil, err
	}
	if stored.Info == nil || stored.Labels[labelBundle] == "" {
		return nil, errors.New("it does not name a bundle")
	}
	stored.Release.Labels = stored.Labels
	return stored.Release, nil
}

// unpack decodes a record. If only its objects cannot be read, the release comes with the error.
func unpack(data []byte) (*helm.Release, Content, error) {
	coding.Lock()
	defer coding.Unlock()
	release, err := decode(data, withoutFiles)
	if err != nil {
		return nil, Content{}, err
	}
	content, err := contentOf(release)
	return release, content, err
}

func (b Bundle) labels() map[string]string {
	labels := map[string]string{labelPackage: b.Package, labelBundle: b.Name, labelVersion: b.Version, labelImage: b.Image}
	if b.Release != "" {
		labels[labelRelease] = b.Release
	}
	return labels
}

// BundleOf reads the keys that name a bundle, in a release's labels or in a ClusterObjectSet's annotations.
func BundleOf(labels map[string]string) Bundle {
	return Bundle{
		Package: labels[labelPackage], Name: labels[labelBundle], Version: labels[labelVersion],
		Release: labels[labelRelease], Image: labels[labelImage],
	}
}
