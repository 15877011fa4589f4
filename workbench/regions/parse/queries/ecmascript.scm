; The patterns that JavaScript and TypeScript share.

(comment) @comment
(decorator) @attribute
((comment) @attribute (#match? @attribute "@ts-(ignore|expect-error)|disable-next-line|-ignore\\b"))
[(string) (template_string)] @string
[(statement_block) (class_body)] @open
(export_statement) @wrapper

(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function
(class_declaration name: (_) @name) @class

(_
  (variable_declarator
    name: [
      (identifier) @name
      (array_pattern [(identifier) @name (_ . (identifier) @name)])
      (object_pattern
        [
          (shorthand_property_identifier_pattern) @name
          (object_assignment_pattern left: (_) @name)
          (pair_pattern value: (identifier) @name)
          (rest_pattern (identifier) @name)
        ])
    ])) @value
(_
  .
  (variable_declarator
    name: (identifier) @name
    value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)])
  .) @function
(_ . (variable_declarator name: (identifier) @name value: (class body: (_) @body)) .) @class

(export_statement value: (_) (#set! name "default")) @value
(export_statement
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]
  (#set! name "default")) @function
(export_statement value: (class body: (_) @body) (#set! name "default")) @class

; `module.exports.parse` is named `exports.parse`, and `Stack.prototype.pop` is named `Stack.pop`.
(expression_statement
  (assignment_expression left: (member_expression) @name)
  (#set! drop "^module\\.|\\.prototype\\b")) @value
(expression_statement
  (assignment_expression
    left: (member_expression) @name
    right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)])
  (#set! drop "^module\\.|\\.prototype\\b")) @function
(expression_statement
  (assignment_expression left: (member_expression) @name right: (class body: (_) @body))
  (#set! drop "^module\\.")) @class

(expression_statement
  (call_expression
    function: (_) @_call
    arguments: (arguments . [(string) (template_string)] @name))
  (#match? @_call "^(t\\.)?[fx]?(it|test|specify|bench)($|\\.)")) @function
(expression_statement
  (call_expression
    function: (_) @_call
    arguments: (arguments
      .
      [(string) (template_string) (identifier) (member_expression)] @name
      [(arrow_function body: (_) @body) (function_expression body: (_) @body)]))
  (#match? @_call "^(test\\.)?[fx]?(describe|context|suite)($|\\.)")) @class

; `import a` and `import { a }` bind one name to different things.
(named_imports "{" @prefix) @list
(import_attribute) @prefix
(import_statement source: (_) @source) @import
(import_clause (identifier) @item @name)
(namespace_import (identifier) @name) @item
(import_specifier name: (_) @name) @item
(import_specifier alias: (_) @name) @item
((import_statement source: (_) @name) @item @ordered
  (#match? @item "^import\\s*[\"']")
  (#set! name "<{}>"))

; A pattern with `...rest` is not an import list, because adding a name changes what `rest` holds.
(_
  .
  (variable_declarator
    .
    name: [(identifier) (object_pattern)] @_names
    .
    value: (call_expression function: (identifier) @_call arguments: (arguments . (string) @source .)))
  .
  (#eq? @_call "require")
  (#not-match? @_names "\\.\\.\\.")) @import @ordered
(variable_declarator
  name: (identifier) @name
  value: (call_expression function: (identifier) @_call)
  (#eq? @_call "require")) @item
(variable_declarator
  name: (object_pattern "{" @prefix (_) @item @name) @list
  value: (call_expression function: (identifier) @_call)
  (#eq? @_call "require")
  (#set! extract "([\\w$]+)\\s*(=|$)"))
(expression_statement
  (call_expression function: (identifier) @_call arguments: (arguments . (string) @name .))
  (#eq? @_call "require")
  (#set! name "<{}>")) @import @item @ordered

(export_clause) @list
(export_specifier name: (_) @name) @item
(export_specifier alias: (_) @name) @item
(export_statement (export_clause) (#set! name "exports")) @export
; A re-export from another module is merged like an import.
(export_statement source: (_) @source (#set! name "export {}")) @import
(export_statement "*" source: (_) @name (#set! name "<{}>")) @item
(namespace_export (_) @name) @item

(program (export_statement "default" @exported))
(program
  (export_statement
    (export_clause [(export_specifier name: (_) @exported !alias) (export_specifier alias: (_) @exported)])))
(program
  (export_statement
    declaration: [(_ name: (_) @exported) (_ (variable_declarator name: (identifier) @exported))]) @_statement
  (#not-match? @_statement "^export\\s+default\\b"))

; Only plain entries commute: a spread overrides earlier entries, and code needs its own region.
(expression_statement
  (assignment_expression left: (member_expression) @_target right: (object) @list)
  (#eq? @_target "module.exports")
  (#not-match? @list "\\.\\.\\.|=>|:\\s*[\"']|[\\[`]|\\{[^{]*\\{")
  (#set! name "exports")) @export
(assignment_expression
  left: (member_expression) @_target
  right: (object [(shorthand_property_identifier) @item @name (pair key: (_) @name) @item])
  (#eq? @_target "module.exports"))

(hash_bang_line) @preamble
(program (expression_statement (string)) @preamble)
(program
  (comment) @preamble
  (#match? @preamble "^///\\s*<|@(ts-nocheck|ts-check|flow|jsx\\w*|\\w+-environment)\\b|eslint-disable\\s"))

((comment) @directive (#match? @directive "^/\\*\\*|ignore (next|if|else)|__(PURE|NO_SIDE_EFFECTS)__"))
(expression_statement
  [(call_expression) (await_expression) (new_expression) (unary_expression)]) @effect
((expression_statement (assignment_expression left: (_) @_target)) @effect
  (#match? @_target "^(process|global|globalThis|window)\\b"))
(_ (variable_declarator value: [(call_expression) (await_expression)])) @effect
(assignment_expression left: (member_expression object: (this) property: (_) @assigned))
