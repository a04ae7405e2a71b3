package dependency

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/blang/semver/v4"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/text/truncate"
)

// A rule comes from a catalog, so its work is bounded, in CEL's units: for one bundle, and for all the rules of one check.
const (
	maxRuleCost  = 100_000
	maxCheckCost = 10_000_000
)

// These bound the work of compiling, which has no cost in CEL's units. Checking types takes exponential time
// and memory in the items of lists and maps that are not constants, as in [1].map(x, {x: x}).map(x, {x: x}).
const (
	maxRules         = 50
	maxRuleLength    = 16 << 10
	maxRuleNodes     = 1000
	maxComputedItems = 16
)

// ruleEnvironment is OLM v0's. The one in operator-framework/api cannot limit a rule's cost.
var ruleEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.ParserExpressionSizeLimit(maxRuleLength),
		cel.Variable("properties", cel.ListType(cel.MapType(cel.StringType, cel.DynType))),
		cel.Function("semver_compare", cel.Overload("semver_compare", []*cel.Type{cel.DynType, cel.DynType}, cel.IntType, cel.BinaryBinding(compareVersions))),
	)
})

func compareVersions(a, b ref.Val) ref.Val {
	first, err1 := versionOf(a)
	second, err2 := versionOf(b)
	if err := cmp.Or(err1, err2); err != nil {
		return types.WrapErr(err)
	}
	return types.Int(first.Compare(second))
}

func versionOf(value ref.Val) (semver.Version, error) {
	if _, listOrMap := value.(traits.Iterable); listOrMap {
		return semver.Version{}, errors.New("a list or a map is no version")
	}
	text := fmt.Sprint(value.Value())
	if len(text) > fbc.MaxVersionBytes {
		return semver.Version{}, errors.New("the version is too long")
	}
	return semver.ParseTolerant(text)
}

// growthCost charges for the size of what a call makes. CEL does not where a type is dyn, nor for joining lists,
// so that x + x could double a value again and again at no cost.
type growthCost struct{}

func (growthCost) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	const bytesPerUnit = 10
	switch result := result.(type) {
	case types.String:
		return new(1 + uint64(len(result))/bytesPerUnit)
	case types.Bytes:
		return new(1 + uint64(len(result))/bytesPerUnit)
	case traits.Lister:
		// The shorter counts, since map and filter add one item at a time.
		if function == operators.Add {
			return new(1 + uint64(min(sizeOf(args[0]), sizeOf(args[1]))))
		}
	}
	return nil
}

func sizeOf(value ref.Val) (size types.Int) {
	if sized, ok := value.(traits.Sizer); ok {
		size, _ = sized.Size().(types.Int)
	}
	return size
}

// rule is a cel constraint. It holds if it is true of the properties of one bundle.
type rule struct {
	Text string `json:"rule"`

	program cel.Program
}

func (r *rule) compile() error {
	env, err := ruleEnvironment()
	if err != nil {
		return err
	}
	tree, issues := env.Parse(r.Text)
	tooComplex := issues.Err() == nil && isTooComplex(tree)
	if issues.Err() == nil && !tooComplex {
		tree, issues = env.Check(tree)
	}
	switch {
	case tooComplex:
		err = fmt.Errorf("it is too complex: the limits are %d terms, and %d computed items in lists and maps", maxRuleNodes, maxComputedItems)
	case issues.Err() != nil:
		err = errors.New(issues.Errors()[0].Message)
	case !tree.OutputType().IsAssignableType(cel.BoolType):
		err = errors.New("it is not true or false")
	default:
		r.program, err = env.Program(tree, cel.CostLimit(maxRuleCost), cel.CostTracking(growthCost{}))
	}
	if err != nil {
		return fmt.Errorf("has the invalid cel rule %s: %s", quote(r.Text), truncate.Text(err.Error(), maxQuoted))
	}
	return nil
}

func isTooComplex(tree *cel.Ast) bool {
	nodes, computed := ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), ast.AllMatcher()), 0
	for _, node := range nodes {
		if parent, ok := node.Parent(); ok && node.Kind() != ast.LiteralKind && (parent.Kind() == ast.ListKind || parent.Kind() == ast.MapKind) {
			computed++
		}
	}
	return len(nodes) > maxRuleNodes || computed > maxComputedItems
}
