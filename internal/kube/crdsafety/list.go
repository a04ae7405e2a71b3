package crdsafety

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

const (
	pageSize = 250
	// answerTimeout is what a conversion webhook that hangs can cost. pageTimeout also covers the work on a page's objects.
	answerTimeout = 20 * time.Second
	pageTimeout   = time.Minute
)

// Lister calls each with every object of a CRD, as read through a version that it serves.
type Lister func(ctx context.Context, version string, each func(*unstructured.Unstructured) error) error

// NewLister lists the objects of live in all namespaces. It holds one at a time, since a page of large ones would not fit in memory.
func NewLister(client rest.Interface, live *apiextensionsv1.CustomResourceDefinition) Lister {
	return func(ctx context.Context, version string, each func(*unstructured.Unstructured) error) (err error) {
		for options := (metav1.ListOptions{Limit: pageSize}); ; {
			request := client.Get().AbsPath("apis", live.Spec.Group, version, live.Spec.Names.Plural).
				SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).SetHeader("Accept", runtime.ContentTypeJSON)
			if options.Continue, err = readPage(ctx, request, each); err != nil || options.Continue == "" {
				return err
			}
		}
	}
}

// errCutShort is a failure after the API server has begun to answer, and so not one of conversion.
var errCutShort = errors.New("the list broke off")

// visited is what is kept of a list's item.
type visited struct{}

func readPage(ctx context.Context, request *rest.Request, each func(*unstructured.Unstructured) error) (next string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	unanswered := time.AfterFunc(answerTimeout, cancel)
	body, err := request.Stream(ctx)
	if !unanswered.Stop() && errors.Is(err, context.Canceled) {
		err = context.DeadlineExceeded
	}
	if err != nil {
		return "", err
	}
	defer body.Close()

	var page struct {
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []visited       `json:"items"`
	}
	err = json.UnmarshalRead(body, &page, json.WithUnmarshalers(json.UnmarshalFromFunc(func(from *jsontext.Decoder, _ *visited) error {
		object := &unstructured.Unstructured{}
		if err := json.UnmarshalDecode(from, object); err != nil {
			return err
		}
		return each(object)
	})))
	if err != nil {
		return "", fmt.Errorf("%w: %w", errCutShort, err)
	}
	return page.Metadata.Continue, nil
}
