[(line_comment) (block_comment)] @comment
[(attribute_item) (line_comment outer: (_)) (block_comment outer: (_))] @attribute
[(string_literal) (raw_string_literal)] @string
[(block) (declaration_list) (field_declaration_list) (enum_variant_list)] @open
(foreign_mod_item) @branch

(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @value
(const_item name: (_) @name) @value
(static_item name: (_) @name) @value
(type_item name: (_) @name) @value
(associated_type name: (_) @name) @value

(mod_item name: (_) @name) @class
(trait_item name: (_) @name) @class
(struct_item name: (_) @name) @class
(union_item name: (_) @name) @class
(enum_item name: (_) @name) @class
(field_declaration name: (_) @name) @field
(enum_variant name: (_) @name) @field

; `impl<T> fmt::Display for &Stack<T>` is named `Stack.Display`.
(impl_item
  trait: (_)? @name
  type: (_) @owner
  (#set! drop "<.*|&|'\\w+ |\\b(mut|dyn|const) |\\w*::")) @class

(use_declaration) @import
(use_declaration
  argument: [
    (scoped_identifier path: (_) @source)
    (scoped_use_list path: (_) @source)
    (use_as_clause path: (scoped_identifier path: (_) @source))
  ]) @import
(use_list) @list
(scoped_use_list path: (_) @prefix)
(use_declaration argument: [(identifier) @name (scoped_identifier name: (_) @name)] @item)
(use_list [(identifier) @name (scoped_identifier name: (_) @name) (super) @name (crate) @name] @item)
(scoped_use_list path: (_) @name list: (use_list (self) @item) (#set! extract "(\\w+)$"))
(use_as_clause alias: (_) @name) @item
(use_as_clause path: (_) @name alias: (_) @_alias (#eq? @_alias "_") (#set! name "<{}>")) @item
((use_wildcard) @item @name (#set! name "<{}>"))
(extern_crate_declaration name: (_) @name) @import @item
(extern_crate_declaration alias: (_) @name) @item

[(shebang) (inner_attribute_item) (line_comment inner: (_)) (block_comment inner: (_))] @preamble
