(comment) @comment
(raw_string_literal) @string
(var_spec_list) @open

; A single declaration includes its keyword. A group in parentheses is searched for members.
([(const_declaration) (var_declaration) (type_declaration)] @wrapper
  (#not-match? @wrapper "^\\w+\\s*\\("))
([(const_declaration) (var_declaration) (type_declaration)] @branch
  (#match? @branch "^\\w+\\s*\\("))

(function_declaration name: (_) @name body: (block (statement_list) @body)?) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name
  body: (block (statement_list) @body)?
  (#set! extract "(\\w+)")) @function
(short_var_declaration
  left: (expression_list . (identifier) @name .)
  right: (expression_list . (func_literal body: (block (statement_list) @body)?) .)) @function

; Every type is a class, so that changing it does not overlap its methods.
(type_alias name: (_) @name) @class
(type_spec name: (_) @name) @class
(type_spec name: (_) @name type: [(struct_type (field_declaration_list) @body) (interface_type) @body]) @class
(field_declaration (field_identifier) @name) @field
(field_declaration !name type: (_) @name (#set! extract "(\\w+)(\\[|$)")) @field
(method_elem name: (_) @name) @value

(var_spec (identifier) @name) @value
(const_spec (identifier) @name) @value
; With `iota`, or a constant that repeats the one above, values depend on the order in the group.
((const_declaration "(") @sequence
  (#match? @sequence "(?m)\\biota\\b|^[ \\t]*\\w[\\w, \\t]*(/[/*].*)?\\r?$"))

(import_declaration (#set! name "packages")) @import
(import_spec_list) @lines
(import_spec path: (_) @name (#set! drop "[./]v\\d+\"$") (#set! extract "([\\w]+)[\"`]?$")) @item
(import_spec name: (package_identifier) @name) @item
(import_spec name: [(blank_identifier) (dot)] path: (_) @name (#set! name "<{}>")) @item
; The comment above `import "C"` is code.
((comment) @attribute . (import_declaration (import_spec path: (_) @_path)) (#eq? @_path "\"C\""))

(package_clause) @preamble

((comment) @directive (#match? @directive "^//(go:|export |nolint|lint:ignore)"))
