; The query for C. It is also the first part of the query for C++.

(comment) @comment
(string_literal) @string
[(declaration_list) (field_declaration_list) (enumerator_list)] @open
[
  (preproc_if) (preproc_ifdef) (preproc_elif) (preproc_elifdef) (preproc_else)
  (linkage_specification)
] @branch
((preproc_call argument: (_) @_pragma) @label (#match? @_pragma "^pack\\b"))

(function_definition
  declarator: (_) @name
  (#set! drop "<[^<>]*(<[^<>]*>[^<>]*)*>|\\(.*")) @function
(declaration declarator: (_) @name (#set! drop "<[^<>]*(<[^<>]*>[^<>]*)*>|\\(.*")) @value
(type_definition declarator: (_) @name) @value
(preproc_def name: (_) @name) @value
(preproc_function_def name: (_) @name) @value
(preproc_call directive: (_) @_directive argument: (_) @name @unbound (#match? @_directive "undef$")) @value

(struct_specifier name: (_) @name) @class
(union_specifier name: (_) @name) @class
(enum_specifier name: (_) @name) @class
(enum_specifier !name) @branch
(type_definition type: (_ body: (_) @body) declarator: (_) @name) @class

(enumerator name: (_) @name) @field
(field_declaration (#set! name "(unnamed)")) @field
(field_declaration declarator: (_) @name) @field

(preproc_include path: (_) @name (#set! drop "[<>]") (#set! name "<{}>")) @item
(preproc_include) @import @ordered

((preproc_call argument: (_) @_pragma) @preamble (#match? @_pragma "^once\\b"))
; Macros that configure the headers below them.
((preproc_def) @preamble . (preproc_include))
((preproc_def name: (_) @_macro) @preamble
  (#match? @_macro "^(_\\w+_(SOURCE|BITS|WARNINGS)|NDEBUG|NOMINMAX|WIN32_LEAN_AND_MEAN)$"))

; A pragma applies to what follows it, unless it ends the effect of an earlier one.
((preproc_call directive: (_) @_directive argument: (_) @_pragma) @directive
  (#match? @_directive "pragma$")
  (#not-match? @_pragma "^pack\\b|\\b(pop|end|reset)"))
((preproc_call argument: (_) @_pragma) @trailer (#match? @_pragma "\\b(pop|end|reset)"))
((comment) @directive (#match? @directive "^/(\\*[*!]|/[/!])[^<*/]|NEXTLINE"))
((comment) @trailer (#match? @trailer "^/(\\*[*!]|/[/!])<"))
((enum_specifier name: (_) body: (_)) @unscoped (#not-match? @unscoped "^enum\\s+(class|struct)\\b"))
(type_definition type: (enum_specifier !name) @unscoped)
