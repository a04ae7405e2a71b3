package signature

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/distribution/reference"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chandler-olm/chandler/internal/text/decode"
)

type requirementType string

const (
	acceptAnything requirementType = "insecureAcceptAnything"
	reject         requirementType = "reject"
	signedBy       requirementType = "signedBy"
	sigstoreSigned requirementType = "sigstoreSigned"
)

// requirement names no path once it is parsed: its keys and certificates are in the fields for data.
type requirement struct {
	Type       requirementType `json:"type"`
	KeyType    string          `json:"keyType,omitzero"`
	KeyPath    string          `json:"keyPath,omitzero"`
	KeyPaths   []string        `json:"keyPaths,omitzero"`
	KeyData    []byte          `json:"keyData,omitzero"`
	KeyDatas   [][]byte        `json:"keyDatas,omitzero"`
	Fulcio     *fulcioRule     `json:"fulcio,omitzero"`
	PKI        *pkiRule        `json:"pki,omitzero"`
	RekorPath  string          `json:"rekorPublicKeyPath,omitzero"`
	RekorPaths []string        `json:"rekorPublicKeyPaths,omitzero"`
	RekorData  []byte          `json:"rekorPublicKeyData,omitzero"`
	RekorDatas [][]byte        `json:"rekorPublicKeyDatas,omitzero"`
	Identity   *identityRule   `json:"signedIdentity,omitzero"`

	keyring               openpgp.EntityList
	publicKeys, rekorKeys []publicKey
}

func parseRequirements(texts []jsontext.Value, readFile ReadFile) ([]requirement, error) {
	if len(texts) == 0 {
		return nil, errors.New("it has no requirement")
	}
	requirements := make([]requirement, len(texts))
	for i, text := range texts {
		if err := json.Unmarshal(text, &requirements[i], json.RejectUnknownMembers(true)); err != nil {
			return nil, malformed(err)
		}
		if err := requirements[i].load(readFile); err != nil {
			return nil, fmt.Errorf("the requirement %q: %w", requirements[i].Type, err)
		}
	}
	return requirements, nil
}

func (r *requirement) load(readFile ReadFile) error {
	switch {
	case r.Type == acceptAnything || r.Type == reject:
		if !reflect.DeepEqual(*r, requirement{Type: r.Type}) {
			return errors.New("it takes no key but type")
		}
		return nil
	case r.Type != signedBy && r.Type != sigstoreSigned:
		return errors.New("that type is not supported")
	case r.Type == signedBy && (r.KeyType != "GPGKeys" || r.KeyDatas != nil):
		return errors.New(`it needs the keyType "GPGKeys", and takes no keyDatas`)
	case r.Type == sigstoreSigned && r.KeyType != "":
		return errors.New("it takes no keyType")
	}
	if r.Identity == nil {
		r.Identity = &identityRule{Type: matchRepoDigestOrExact}
	}
	if err := r.Identity.validate(); err != nil {
		return fmt.Errorf("signedIdentity: %w", err)
	}
	keys, err1 := takeKeys(&r.KeyPath, &r.KeyPaths, &r.KeyData, &r.KeyDatas, "key", readFile)
	rekorKeys, err2 := takeKeys(&r.RekorPath, &r.RekorPaths, &r.RekorData, &r.RekorDatas, "rekorPublicKey", readFile)
	switch {
	case err1 != nil || err2 != nil:
		return cmp.Or(err1, err2)
	case r.Type == sigstoreSigned:
		return r.loadSigstore(keys, rekorKeys, readFile)
	case keys == nil || rekorKeys != nil || r.Fulcio != nil || r.PKI != nil:
		return errors.New("it needs exactly one of keyPath, keyPaths and keyData, and takes none of sigstore's keys")
	}
	r.keyring, r.KeyData, err1 = parseKeyrings(keys)
	return err1
}

func (r *requirement) loadSigstore(keys, rekorKeys [][]byte, readFile ReadFile) (err error) {
	if r.rekorKeys, r.RekorDatas, err = firstKeys(rekorKeys); err != nil {
		return fmt.Errorf("the Rekor key: %w", err)
	}
	switch {
	case count(keys != nil, r.Fulcio != nil, r.PKI != nil) != 1:
		return errors.New("it needs exactly one of keyPath, keyPaths, keyData, keyDatas, fulcio and pki")
	case r.Fulcio != nil && rekorKeys == nil:
		return errors.New("fulcio needs a Rekor key")
	case r.PKI != nil && rekorKeys != nil:
		return errors.New("pki takes no Rekor key")
	case r.Fulcio != nil:
		return r.Fulcio.load(readFile)
	case r.PKI != nil:
		return r.PKI.load(readFile)
	}
	r.publicKeys, r.KeyDatas, err = firstKeys(keys)
	return err
}

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

// takeKeys returns the files that one of four fields gives, and clears the fields.
func takeKeys(path *string, paths *[]string, data *[]byte, datas *[][]byte, prefix string, readFile ReadFile) (keys [][]byte, _ error) {
	if count(*path != "", len(*paths) > 0, len(*data) > 0, len(*datas) > 0) > 1 {
		return nil, fmt.Errorf("it takes exactly one of %[1]sPath, %[1]sPaths, %[1]sData and %[1]sDatas", prefix)
	}
	if (*paths != nil && len(*paths) == 0) || (*data != nil && len(*data) == 0) || (*datas != nil && len(*datas) == 0) {
		return nil, fmt.Errorf("%[1]sPaths, %[1]sData or %[1]sDatas is empty", prefix)
	}
	if keys = *datas; len(*data) > 0 {
		keys = [][]byte{*data}
	}
	if *path != "" {
		*paths = []string{*path}
	}
	for _, name := range *paths {
		key, err := readFile(name)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	*path, *paths, *data, *datas = "", nil, nil, nil
	return keys, nil
}

// firstKeys returns the first key of each file, as Podman reads it, and its PEM without anything else that the file held.
func firstKeys(files [][]byte) (keys []publicKey, texts [][]byte, _ error) {
	for _, file := range files {
		text, _ := decode.Bytes(file)
		_, rest := pem.Decode(text)
		found, err := parsePublicKeys(text[:len(text)-len(rest)])
		if err != nil {
			return nil, nil, err
		}
		keys, texts = append(keys, found[0]), append(texts, found[0].pem())
	}
	return keys, texts, nil
}

// meet names the signer, if the requirement asks for one. The reasons say why no signature meets it.
func (r requirement) meet(image reference.Named, digest string, source Source) (signer string, reasons []string, err error) {
	switch r.Type {
	case acceptAnything:
		return "", nil, nil
	case signedBy:
		return firstAccepted(source.Simple, "it has no signature at the lookaside address in registries.d", func(message []byte) (string, error) {
			payload, signer, err := openMessage(message, r.keyring)
			if err != nil {
				return "", err
			}
			return signer, r.checkClaim(payload, simpleClaim, image, digest)
		})
	case sigstoreSigned:
		return firstAccepted(source.Sigstore, "it has no signature at its .sig tag, or registries.d does not set use-sigstore-attachments", func(a Attachment) (string, error) {
			signer, err := r.sigstoreSigner(a)
			if err != nil {
				return "", err
			}
			return signer, r.checkClaim(a.Payload, sigstoreClaim, image, digest)
		})
	}
	return "", []string{"no image of that name is allowed"}, nil
}

var errUntrusted = errors.New("a signature is not by any of the policy's keys")

func firstAccepted[S any](fetch func(accepts func(S) bool) (bool, error), unsigned string, check func(S) (string, error)) (signer string, reasons []string, _ error) {
	accepted, err := fetch(func(signature S) bool {
		var err error
		if signer, err = check(signature); err != nil {
			reasons = append(reasons, reasonOf(err))
		}
		return err == nil
	})
	if accepted {
		return signer, nil, nil
	}
	if len(reasons) == 0 {
		reasons = []string{unsigned}
	}
	return "", reasons, err
}
