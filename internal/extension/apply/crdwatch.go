package apply

import (
	"net/http"

	"google.golang.org/protobuf/encoding/protowire"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	"github.com/chandler-olm/chandler/internal/kube/watch"
)

// speclessCRD is a CRD whose spec is not decoded from protobuf. Every change of a CRD's status comes with
// its whole schema, which takes ten times its size to decode, and which a mirror does not keep.
type speclessCRD struct {
	apiextensionsv1.CustomResourceDefinition `json:",inline"`
}

func (c *speclessCRD) DeepCopyObject() runtime.Object { return &speclessCRD{*c.DeepCopy()} }

func (c *speclessCRD) Unmarshal(message []byte) error {
	return unmarshalFields(message, c.CustomResourceDefinition.Unmarshal, func([]byte) error { return nil })
}

// speclessCRDList is a list of such CRDs.
type speclessCRDList struct {
	apiextensionsv1.CustomResourceDefinitionList `json:",inline"`
}

func (l *speclessCRDList) DeepCopyObject() runtime.Object { return &speclessCRDList{*l.DeepCopy()} }

func (l *speclessCRDList) Unmarshal(message []byte) error {
	return unmarshalFields(message, l.CustomResourceDefinitionList.Unmarshal, func(item []byte) error {
		var crd speclessCRD
		err := crd.Unmarshal(item)
		l.Items = append(l.Items, crd.CustomResourceDefinition)
		return err
	})
}

// unmarshalFields passes second the value of a message's second field, which is an object's spec and each of a
// list's items. It passes each other field to others, as a message.
func unmarshalFields(message []byte, others, second func([]byte) error) (err error) {
	for len(message) > 0 && err == nil {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if number == 2 {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):size])
			err = second(value)
		} else {
			err = others(message[:size])
		}
		message = message[size:]
	}
	return err
}

// newCRDWatcher returns a client that lists and watches CRDs without their specs.
func newCRDWatcher(config *rest.Config, httpClient *http.Client) (watch.Client[*speclessCRDList], error) {
	version, scheme := apiextensionsv1.SchemeGroupVersion, runtime.NewScheme()
	scheme.AddKnownTypeWithName(version.WithKind("CustomResourceDefinition"), &speclessCRD{})
	scheme.AddKnownTypeWithName(version.WithKind("CustomResourceDefinitionList"), &speclessCRDList{})
	metav1.AddToGroupVersion(scheme, version)

	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &version
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return gentype.NewClientWithList("customresourcedefinitions", client, runtime.NewParameterCodec(scheme), "",
		func() *speclessCRD { return &speclessCRD{} }, func() *speclessCRDList { return &speclessCRDList{} }), nil
}
