(comment) @comment
(string) @string
(block) @open
(decorated_definition) @wrapper
[
  (if_statement) (elif_clause) (else_clause)
  (try_statement) (except_clause) (finally_clause) (with_statement)
] @branch

(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @value
(expression_statement (assignment left: (identifier) @name)) @value
(expression_statement
  (assignment left: [(pattern_list (identifier) @name) (tuple_pattern (identifier) @name)])) @value
(expression_statement
  [
    (assignment left: (identifier) @name right: (assignment))
    (assignment right: (assignment left: (identifier) @name))
  ]) @value
(module (delete_statement [(identifier) @unbound (expression_list (identifier) @unbound)]))

; Annotated attributes are the fields of dataclasses, named tuples and models.
(class_definition
  body: (block (expression_statement (assignment left: (identifier) @name type: (_))) @field))

; With a base class, plain attributes may be ordered too: enum members, or the columns of a table.
(class_definition
  superclasses: (argument_list (_) @_base)
  body: (block (expression_statement (assignment left: (identifier) @name)) @field)
  (#match? @_base "(Enum|Flag|Choices|Model|Form|Structure)$"))
; With a custom base class, such an attribute is recognized by the call that creates it.
(class_definition
  body: (block
    (expression_statement (assignment left: (identifier) @name right: (call function: (_) @_maker))) @field)
  (#match? @_maker "(^|\\.)(auto|ib|attrib|field|\\w*Field|Column|mapped_column)$"))

(import_statement) @import
(import_from_statement module_name: (_) @source) @import @list
(future_import_statement "__future__" @source) @import @list @preamble
(import_statement name: (dotted_name) @item @name)
(import_from_statement name: (dotted_name) @item @name)
(future_import_statement name: (dotted_name) @item @name)
(aliased_import alias: (identifier) @name) @item
(wildcard_import) @item @name

(module
  (expression_statement
    (assignment left: (identifier) @name right: [(list) (tuple)] @list)) @export
  (#eq? @name "__all__"))
(assignment
  left: (identifier) @_all
  right: [(list (_) @item @name) (tuple (_) @item @name)]
  (#eq? @_all "__all__"))

(module . (comment) @preamble (#match? @preamble "^#!|coding[:=]"))
(module . (comment)* . (expression_statement . (string) .) @preamble)
(block . (expression_statement . (string) .) @preamble)
(module
  (if_statement condition: (comparison_operator (identifier) @_name)) @epilogue
  (#eq? @_name "__name__"))

[(try_statement) (with_statement)] @block
; The docstring of an attribute
(expression_statement . (string) .) @trailer
(expression_statement
  [
    (call) (await) (augmented_assignment)
    (assignment left: [(attribute) (subscript)]) (assignment right: [(call) (await)])
  ]) @effect
(raise_statement) @effect

(assignment
  left: [
    (attribute object: (identifier) @_self attribute: (_) @assigned)
    (pattern_list (attribute object: (identifier) @_self attribute: (_) @assigned))
  ]
  (#any-of? @_self "self" "cls"))
(global_statement (identifier) @global)
