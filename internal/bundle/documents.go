package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

// parseDocuments parses a stream of YAML or JSON and leaves out the empty documents.
func parseDocuments(content []byte) ([]*yaml.Node, error) {
	content, err := toUTF8(content)
	if err != nil {
		return nil, err
	}
	if start := bytes.TrimLeft(content, " \t\r\n"); len(start) == 0 || (start[0] != '{' && start[0] != '[') {
		return parseYAML(content)
	}
	documents, jsonErr := parseJSON(content)
	if jsonErr == nil {
		return documents, nil
	}
	// YAML's flow style starts with the same characters.
	if documents, err := parseYAML(content); err == nil {
		return documents, nil
	}
	return nil, jsonErr
}

func toUTF8(content []byte) ([]byte, error) {
	if len(content) >= 2 {
		var err error
		switch first, second := content[0], content[1]; {
		case first == 0xff && second == 0xfe, first != 0 && second == 0:
			content, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(content)
		case first == 0xfe && second == 0xff, first == 0 && second != 0:
			content, err = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Bytes(content)
		}
		if err != nil {
			return nil, fmt.Errorf("decoding UTF-16: %w", err)
		}
	}
	if !utf8.Valid(content) {
		number := 0
		for line := range bytes.Lines(content) {
			if number++; !utf8.Valid(line) {
				break
			}
		}
		return nil, fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", number)
	}
	content = bytes.TrimLeft(content, byteOrderMark)
	// Files that were joined with cat keep each one's mark.
	if joined := []byte("\n" + byteOrderMark); bytes.Contains(content, joined) {
		content = bytes.ReplaceAll(content, joined, []byte("\n"))
	}
	return bytes.TrimRight(content, "\x00\x1a"), nil
}

func parseYAML(content []byte) ([]*yaml.Node, error) {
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
		if err := expand(document.Content[0]); err != nil {
			return nil, err
		}
		documents = append(documents, document.Content[0])
	}
}

// explainSyntax adds the causes that cannot be seen in an editor.
func explainSyntax(err error, content []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	number := 1
	_, _ = fmt.Sscanf(message, "line %d:", &number)
	lines := bytes.Split(content, []byte("\n"))
	// The parser often notices a line late.
	for i := max(number-2, 0); i < min(number, len(lines)); i++ {
		switch line := string(lines[i]); {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Errorf("%s (line %d is indented with a tab)", message, i+1)
		case strings.Contains(line, "\u00a0"):
			return fmt.Errorf("%s (line %d has a no-break space)", message, i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("%s (line %d is a Markdown fence)", message, i+1)
		}
	}
	return errors.New(message)
}

// jsonParser builds the nodes that the YAML parser would. That parser refuses some valid JSON:
// surrogate pairs, long keys, and one value after another.
type jsonParser struct {
	content []byte
	tokens  *json.Decoder
	// line is the number of the line that holds content[counted].
	counted, line int
}

func parseJSON(content []byte) ([]*yaml.Node, error) {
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
		return nil, errTooDeep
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
