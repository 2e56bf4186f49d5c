"""The tree-sitter node types that make up an outline, for each language."""

import os
from dataclasses import dataclass, replace


def word_set(*names: str) -> frozenset[str]:
    return frozenset(" ".join(names).split())


@dataclass(frozen=True)
class Language:
    # The grammar's package.
    module: str
    extensions: frozenset[str]
    # The node types that get a line in the outline.
    declarations: frozenset[str]
    # Bodies whose declarations are listed too, such as that of a class.
    members: frozenset[str]
    # Bodies that are left out, such as that of a function.
    code: frozenset[str]
    # These only add words to the declaration that is their last child, as `export` does.
    wrappers: frozenset[str] = frozenset()
    # These get no line, but the declarations in them do, as with `#ifdef`.
    transparent: frozenset[str] = frozenset()
    # The parts of a declaration of several names, such as Go's `const (...)`.
    parts: frozenset[str] = frozenset()
    # The package's function that gives the grammar.
    function: str = "language"


PYTHON = Language(
    "tree_sitter_python",
    word_set(".py .pyi .pyw"),
    word_set("function_definition class_definition assignment type_alias_statement"),
    members=frozenset(),
    code=word_set("block"),
    wrappers=word_set("decorated_definition expression_statement"),
    transparent=word_set(
        "block if_statement elif_clause else_clause try_statement except_clause finally_clause",
        "with_statement",
    ),
)

JAVASCRIPT = Language(
    "tree_sitter_javascript",
    word_set(".js .jsx .mjs .cjs"),
    word_set(
        "function_declaration generator_function_declaration class_declaration method_definition",
        "field_definition lexical_declaration variable_declaration assignment_expression pair",
        "call_expression export_statement",
    ),
    members=word_set("class_body object"),
    code=word_set("statement_block"),
    wrappers=word_set("export_statement expression_statement"),
    parts=word_set("variable_declarator"),
)

TYPESCRIPT = Language(
    "tree_sitter_typescript",
    word_set(".ts .mts .cts"),
    JAVASCRIPT.declarations
    | word_set(
        "abstract_class_declaration interface_declaration type_alias_declaration enum_declaration",
        "module internal_module ambient_declaration function_signature method_signature",
        "abstract_method_signature public_field_definition property_signature call_signature",
        "construct_signature index_signature enum_assignment property_identifier",
    ),
    members=JAVASCRIPT.members | word_set("interface_body object_type enum_body"),
    code=JAVASCRIPT.code,
    wrappers=JAVASCRIPT.wrappers | word_set("ambient_declaration"),
    parts=JAVASCRIPT.parts,
    function="language_typescript",
)

GO = Language(
    "tree_sitter_go",
    word_set(".go"),
    word_set(
        "package_clause function_declaration method_declaration type_declaration const_declaration",
        "var_declaration field_declaration method_elem type_elem",
    ),
    members=word_set("field_declaration_list interface_type"),
    code=word_set("block"),
    wrappers=word_set("struct_type"),
    transparent=word_set("var_spec_list"),
    parts=word_set("type_spec type_alias const_spec var_spec"),
)

RUST = Language(
    "tree_sitter_rust",
    word_set(".rs"),
    word_set(
        "function_item function_signature_item struct_item union_item enum_item enum_variant",
        "trait_item impl_item mod_item foreign_mod_item type_item associated_type const_item",
        "static_item macro_definition field_declaration",
    ),
    members=word_set("declaration_list field_declaration_list enum_variant_list"),
    code=word_set("block"),
)

JAVA = Language(
    "tree_sitter_java",
    word_set(".java"),
    word_set(
        "package_declaration module_declaration class_declaration interface_declaration",
        "enum_declaration record_declaration annotation_type_declaration method_declaration",
        "constructor_declaration compact_constructor_declaration field_declaration enum_constant",
        "constant_declaration annotation_type_element_declaration",
    ),
    members=word_set("class_body interface_body enum_body annotation_type_body"),
    code=word_set("block constructor_body module_body"),
    transparent=word_set("enum_body_declarations"),
)

CSHARP = Language(
    "tree_sitter_c_sharp",
    word_set(".cs .csx"),
    word_set(
        "namespace_declaration file_scoped_namespace_declaration class_declaration",
        "struct_declaration interface_declaration record_declaration enum_declaration",
        "enum_member_declaration delegate_declaration method_declaration constructor_declaration",
        "destructor_declaration operator_declaration conversion_operator_declaration",
        "property_declaration indexer_declaration event_declaration event_field_declaration",
        "field_declaration local_function_statement",
    ),
    members=word_set("declaration_list enum_member_declaration_list"),
    code=word_set("block arrow_expression_clause"),
    wrappers=word_set("global_statement"),
    transparent=word_set("preproc_if preproc_elif preproc_else"),
)

C = Language(
    "tree_sitter_c",
    word_set(".c .h"),
    word_set(
        "function_definition declaration type_definition struct_specifier union_specifier",
        "enum_specifier enumerator field_declaration preproc_def preproc_function_def",
    ),
    members=word_set("field_declaration_list enumerator_list"),
    code=word_set("compound_statement"),
    transparent=word_set(
        "preproc_if preproc_ifdef preproc_elif preproc_elifdef preproc_else",
        "linkage_specification declaration_list",
    ),
)

CPP = Language(
    "tree_sitter_cpp",
    word_set(".h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .tpp .inl"),
    C.declarations
    | word_set(
        "class_specifier namespace_definition alias_declaration concept_definition",
        "access_specifier friend_declaration",
    ),
    members=C.members | word_set("declaration_list"),
    code=C.code | word_set("try_statement"),
    wrappers=word_set("template_declaration friend_declaration"),
    transparent=C.transparent,
)

LANGUAGES = {
    "python": PYTHON,
    "javascript": JAVASCRIPT,
    "typescript": TYPESCRIPT,
    "tsx": replace(TYPESCRIPT, extensions=word_set(".tsx"), function="language_tsx"),
    "go": GO,
    "rust": RUST,
    "java": JAVA,
    "csharp": CSHARP,
    "c": C,
    "cpp": CPP,
}

_INTERPRETERS = {"python": "python", "uv run": "python", "node": "javascript"}


def candidates(path: str, text: str) -> list[str]:
    """The languages that a file may be in, by its name or its `#!` line."""
    extension = os.path.splitext(path)[1].lower()
    names = [name for name, language in LANGUAGES.items() if extension in language.extensions]
    if names or not text.startswith("#!"):
        return names
    first_line = text[:200].partition("\n")[0]
    return [name for word, name in _INTERPRETERS.items() if word in first_line]
