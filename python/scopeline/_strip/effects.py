"""Whether an expression can go unevaluated. Attributes, indexing and operators are taken to."""

import ast

from scopeline._strip.names import DECORATOR, GUARD, GUARD_OR_WRAPPER, PARENT, Module, Names

_PLAIN = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.List),
    *(ast.JoinedStr, ast.FormattedValue, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.IfExp),
    *(ast.Compare, ast.Dict, ast.Set),
)
_BUILT_INS = {
    "abs",
    "bool",
    "float",
    "id",
    "int",
    "isinstance",
    "len",
    "repr",
    "round",
    "str",
    "type",
}
_METHODS = {"dim", "element_size", "nelement", "numel", "size"}  # of tensors
_OUR_CALLS = {GUARD, GUARD_OR_WRAPPER, PARENT, DECORATOR}


def has_no_effects(node: ast.expr, module: Module, names: Names) -> bool:
    if isinstance(node, ast.Call):
        return _is_harmless(node, module, names) and has_plain_arguments(node, module, names)
    if any(isinstance(op, ast.In | ast.NotIn) for op in getattr(node, "ops", ())):
        return False  # it may use up an iterator
    children = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
    return isinstance(node, _PLAIN) and all(has_no_effects(one, module, names) for one in children)


def has_plain_arguments(call: ast.Call, module: Module, names: Names) -> bool:
    parts = call.func, *call.args, *(keyword.value for keyword in call.keywords)
    return all(has_no_effects(part, module, names) for part in parts)


def _is_harmless(call: ast.Call, module: Module, names: Names) -> bool:
    match call.func:
        case _ if names.of(call, module).name in _OUR_CALLS:
            return True
        case ast.Name(name):
            is_plain = name in _BUILT_INS or (name in ("min", "max") and len(call.args) > 1)
            return is_plain and not names.of(call.func, module).values
        case ast.Attribute(ast.Constant(str()), "format"):
            return True
        case ast.Attribute(attr=name):
            return name in _METHODS
    return False
