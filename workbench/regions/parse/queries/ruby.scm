(comment) @comment
[(string) (heredoc_body) (uninterpreted)] @string
(body_statement) @open
(singleton_class) @branch
(body_statement
  (identifier) @label
  (#any-of? @label "private" "protected" "public" "module_function"))
; `private def name`
(call !receiver arguments: (argument_list . [(method) (singleton_method)] .) @wrapper) @wrapper
; Sorbet's signatures
((call !receiver method: (identifier) @_call block: (_)) @attribute (#eq? @_call "sig"))
; Thor's descriptions
((call !receiver method: (identifier) @_call) @attribute
  (#any-of? @_call "desc" "long_desc" "method_option"))

(module name: (_) @name) @class
(class name: (_) @name) @class
(method name: (_) @name (#set! drop "(?<=\\w)=$")) @function
(singleton_method name: (_) @name (#set! drop "(?<=\\w)=$")) @function
(alias name: (_) @name (#set! drop "^:")) @value
(assignment
  left: [
    (constant) (scope_resolution) (identifier)
    (instance_variable) (class_variable) (global_variable)
  ] @name) @value
(call
  !receiver
  method: (identifier) @_call
  arguments: (argument_list (simple_symbol) @name)
  (#match? @_call "^attr_(reader|writer|accessor)$")
  (#set! drop "^:")) @value

(call
  !receiver
  method: (identifier) @_call
  arguments: (argument_list . [(string) (simple_symbol)] @name)
  block: (_)
  (#match? @_call "^([fx]?it|specify|test|scenario|let!?|subject)$")
  (#set! drop "^:")) @function
(call
  method: (identifier) @_call
  arguments: (argument_list . (_) @name)
  block: (do_block) @body
  (#match? @_call "^([fx]?(describe|context)|feature|shared_examples(_for)?)$")
  (#set! drop "^:")) @class

(call
  !receiver
  method: (identifier) @_call
  arguments: (argument_list . (string) @name .)
  (#any-of? @_call "require" "require_relative")
  (#set! name "<{}>")) @import @item @ordered

(program (comment) @preamble (#match? @preamble "^#!|^#.*(coding|frozen_string_literal|typed):"))
(program (if condition: (_) @_test) @epilogue (#match? @_test "__FILE__"))
(uninterpreted) @epilogue

(program
  [
    (call) (identifier) (binary) (operator_assignment) (begin) (while)
    (if) (if_modifier) (unless) (unless_modifier)
    (assignment left: [(element_reference) (call) (global_variable)]) (assignment right: (call))
  ] @effect)

(assignment left: (instance_variable) @assigned)
(operator_assignment left: (instance_variable) @assigned)
(call
  !receiver
  method: (identifier) @_call
  arguments: (argument_list . [(simple_symbol) (string)] @declared)
  (#match? @_call "^(define_method|alias_method|scope|attribute|belongs_to|has_(one|many))$"))
(call
  !receiver
  method: (identifier) @_call
  arguments: (argument_list (simple_symbol) @declared)
  (#match? @_call "^(delegate|[cm]attr_\\w+|class_attribute)$"))
(call
  !receiver
  method: (identifier) @_call
  arguments: (argument_list . (simple_symbol))
  (#match? @_call "^((private|public|protected)(_\\w+)?|module_function|ruby2_keywords|memoize)$")) @trailer
