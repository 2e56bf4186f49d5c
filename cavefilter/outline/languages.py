"""For each language, which of its grammar's nodes an outline is made of."""

import os
from dataclasses import dataclass, replace


def _kinds(*names: str) -> frozenset[str]:
    return frozenset(" ".join(names).split())


@dataclass(frozen=True)
class Language:
    # The grammar's package and its function.
    module: str
    # Each of these gets a line.
    declarations: frozenset[str]
    # Bodies whose declarations are listed too, and bodies that are left out.
    members: frozenset[str]
    code: frozenset[str]
    # These only add words to the declaration that is their last child, as `export` does.
    wrappers: frozenset[str] = frozenset()
    # These are looked through, as `#ifdef` is.
    transparent: frozenset[str] = frozenset()
    # The parts of a declaration of several names, such as Go's `const (...)`.
    parts: frozenset[str] = frozenset()
    function: str = "language"


PYTHON = Language(
    "tree_sitter_python",
    _kinds("function_definition class_definition assignment type_alias_statement"),
    members=frozenset(),
    code=_kinds("block"),
    wrappers=_kinds("decorated_definition expression_statement"),
    transparent=_kinds(
        "block if_statement elif_clause else_clause try_statement except_clause finally_clause",
        "with_statement",
    ),
)

JAVASCRIPT = Language(
    "tree_sitter_javascript",
    _kinds(
        "function_declaration generator_function_declaration class_declaration method_definition",
        "field_definition lexical_declaration variable_declaration assignment_expression pair",
        "call_expression export_statement",
    ),
    members=_kinds("class_body object"),
    code=_kinds("statement_block"),
    wrappers=_kinds("export_statement expression_statement"),
    parts=_kinds("variable_declarator"),
)

TYPESCRIPT = Language(
    "tree_sitter_typescript",
    JAVASCRIPT.declarations
    | _kinds(
        "abstract_class_declaration interface_declaration type_alias_declaration enum_declaration",
        "module internal_module ambient_declaration function_signature method_signature",
        "abstract_method_signature public_field_definition property_signature call_signature",
        "construct_signature index_signature enum_assignment property_identifier",
    ),
    members=JAVASCRIPT.members | _kinds("interface_body object_type enum_body"),
    code=JAVASCRIPT.code,
    wrappers=JAVASCRIPT.wrappers | _kinds("ambient_declaration"),
    parts=JAVASCRIPT.parts,
    function="language_typescript",
)

GO = Language(
    "tree_sitter_go",
    _kinds(
        "package_clause function_declaration method_declaration type_declaration const_declaration",
        "var_declaration field_declaration method_elem type_elem",
    ),
    members=_kinds("field_declaration_list interface_type"),
    code=_kinds("block"),
    wrappers=_kinds("struct_type"),
    transparent=_kinds("var_spec_list"),
    parts=_kinds("type_spec type_alias const_spec var_spec"),
)

RUST = Language(
    "tree_sitter_rust",
    _kinds(
        "function_item function_signature_item struct_item union_item enum_item enum_variant",
        "trait_item impl_item mod_item foreign_mod_item type_item associated_type const_item",
        "static_item macro_definition field_declaration",
    ),
    members=_kinds("declaration_list field_declaration_list enum_variant_list"),
    code=_kinds("block"),
)

JAVA = Language(
    "tree_sitter_java",
    _kinds(
        "package_declaration module_declaration class_declaration interface_declaration",
        "enum_declaration record_declaration annotation_type_declaration method_declaration",
        "constructor_declaration compact_constructor_declaration field_declaration enum_constant",
        "constant_declaration annotation_type_element_declaration",
    ),
    members=_kinds("class_body interface_body enum_body annotation_type_body"),
    code=_kinds("block constructor_body module_body"),
    transparent=_kinds("enum_body_declarations"),
)

CSHARP = Language(
    "tree_sitter_c_sharp",
    _kinds(
        "namespace_declaration file_scoped_namespace_declaration class_declaration",
        "struct_declaration interface_declaration record_declaration enum_declaration",
        "enum_member_declaration delegate_declaration method_declaration constructor_declaration",
        "destructor_declaration operator_declaration conversion_operator_declaration",
        "property_declaration indexer_declaration event_declaration event_field_declaration",
        "field_declaration local_function_statement",
    ),
    members=_kinds("declaration_list enum_member_declaration_list"),
    code=_kinds("block arrow_expression_clause"),
    wrappers=_kinds("global_statement"),
    transparent=_kinds("preproc_if preproc_elif preproc_else"),
)

C = Language(
    "tree_sitter_c",
    _kinds(
        "function_definition declaration type_definition struct_specifier union_specifier",
        "enum_specifier enumerator field_declaration preproc_def preproc_function_def",
    ),
    members=_kinds("field_declaration_list enumerator_list"),
    code=_kinds("compound_statement"),
    transparent=_kinds(
        "preproc_if preproc_ifdef preproc_elif preproc_elifdef preproc_else",
        "linkage_specification declaration_list",
    ),
)

CPP = Language(
    "tree_sitter_cpp",
    C.declarations
    | _kinds(
        "class_specifier namespace_definition alias_declaration concept_definition",
        "access_specifier friend_declaration",
    ),
    members=C.members | _kinds("declaration_list"),
    code=C.code | _kinds("try_statement"),
    wrappers=_kinds("template_declaration friend_declaration"),
    transparent=C.transparent,
)

LANGUAGES = {
    "python": PYTHON,
    "javascript": JAVASCRIPT,
    "typescript": TYPESCRIPT,
    "tsx": replace(TYPESCRIPT, function="language_tsx"),
    "go": GO,
    "rust": RUST,
    "java": JAVA,
    "csharp": CSHARP,
    "c": C,
    "cpp": CPP,
}

_EXTENSIONS = {
    "python": ".py .pyi .pyw",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "csharp": ".cs .csx",
    "c": ".c .h",
    "cpp": ".h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .tpp .inl",
}
_INTERPRETERS = {"python": "python", "uv run": "python", "node": "javascript"}


def candidates(path: str, text: str) -> list[str]:
    """The languages that a file may be in, by its name or its `#!` line."""
    extension = os.path.splitext(path)[1].lower()
    names = [name for name, known in _EXTENSIONS.items() if extension in known.split()]
    if names or not text.startswith("#!"):
        return names
    first_line = text[:200].partition("\n")[0]
    return [name for word, name in _INTERPRETERS.items() if word in first_line]
