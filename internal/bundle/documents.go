package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/chandler-olm/chandler/internal/text/decode"
	"github.com/chandler-olm/chandler/internal/text/density"
	"github.com/chandler-olm/chandler/internal/text/suggest"
	"github.com/chandler-olm/chandler/internal/text/yamlalias"
)

// parseDocuments parses a stream of YAML or JSON and leaves out the empty documents.
func parseDocuments(content []byte, used *usage) ([]*yaml.Node, error) {
	content, err := readText(content)
	if err != nil {
		return nil, err
	}
	if start := bytes.TrimLeft(content, " \t\r\n"); len(start) == 0 || (start[0] != '{' && start[0] != '[') {
		return parseYAML(content, used)
	}
	before := *used
	documents, jsonErr := parseJSON(content, used)
	if jsonErr == nil || pastLimit(jsonErr) {
		return documents, jsonErr
	}
	*used = before
	// YAML's flow style starts with the same characters.
	if documents, err := parseYAML(content, used); err == nil || pastLimit(err) {
		return documents, err
	}
	return nil, jsonErr
}

// readText refuses bytes that are not UTF-8, since their stand-ins would end up in an applied object.
func readText(content []byte) ([]byte, error) {
	text, invalid := decode.Bytes(content)
	if invalid {
		number := 0
		for line := range bytes.Lines(content) {
			if number++; !utf8.Valid(line) {
				break
			}
		}
		return nil, fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", number)
	}
	// Files that were joined with cat keep each one's mark.
	if bytes.Contains(text, []byte(decode.ByteOrderMark)) {
		text = bytes.ReplaceAll(text, []byte("\n"+decode.ByteOrderMark), []byte("\n"))
	}
	return bytes.TrimRight(text, "\x00\x1a"), nil
}

func parseYAML(content []byte, used *usage) ([]*yaml.Node, error) {
	values := density.YAML(content)
	if err := used.addFile(values); err != nil {
		return nil, err
	}
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, explainSyntax(err, content)
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		added, err := yamlalias.Expand(document.Content[0], maxDepth, maxFileValues-values)
		if err = cmp.Or(used.add(added, 0), err); err != nil {
			return nil, err
		}
		values += added
		documents = append(documents, document.Content[0])
	}
}

// explainSyntax adds the causes that cannot be seen in an editor.
func explainSyntax(err error, content []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	number := 1
	_, _ = fmt.Sscanf(message, "line %d:", &number)
	return errors.New(message + suggest.SyntaxHint(content, 1, number))
}

// jsonParser builds the nodes that the YAML parser would. That parser refuses some valid JSON:
// surrogate pairs, long keys, and one value after another.
type jsonParser struct {
	content []byte
	tokens  *json.Decoder
	// line is the number of the line that holds content[counted].
	counted, line int
}

func parseJSON(content []byte, used *usage) ([]*yaml.Node, error) {
	if err := used.addFile(density.JSON(content)); err != nil {
		return nil, err
	}
	parser := jsonParser{content: content, tokens: json.NewDecoder(bytes.NewReader(content)), line: 1}
	parser.tokens.UseNumber()
	var documents []*yaml.Node
	for len(bytes.TrimSpace(content[parser.tokens.InputOffset():])) > 0 {
		document, err := parser.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", parser.currentLine(), err)
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func (p *jsonParser) currentLine() int {
	offset := int(p.tokens.InputOffset())
	p.line += bytes.Count(p.content[p.counted:offset], []byte("\n"))
	p.counted = offset
	return p.line
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, yamlalias.ErrTooDeep
	}
	token, err := p.tokens.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.currentLine()}
	switch token := token.(type) {
	case nil:
		node.Tag = nullTag
	case string:
		node.Tag, node.Style, node.Value = stringTag, yaml.DoubleQuotedStyle, token
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for p.tokens.More() {
			child, err := p.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = p.tokens.Token()
	default:
		node.Value = fmt.Sprint(token)
		node.Tag = node.ShortTag()
	}
	return node, err
}
