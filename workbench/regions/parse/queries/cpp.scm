; This file is appended to c.scm.

(raw_string_literal) @string
(template_declaration) @wrapper
(namespace_definition) @branch
(access_specifier) @label

(class_specifier name: (_) @name) @class
(alias_declaration name: (_) @name) @value
(concept_definition name: (_) @name) @value
(namespace_alias_definition name: (_) @name) @value

; The grammar calls every member a field, but only data members affect the object's layout.
(field_declaration type: (_ name: (_) @name body: (_) @body) !declarator) @class
(field_declaration (storage_class_specifier) @_storage declarator: (_) @name (#eq? @_storage "static")) @value
(field_declaration
  declarator: [
    (function_declarator declarator: [(field_identifier) (operator_name)] @name)
    (_ (function_declarator declarator: [(field_identifier) (operator_name)] @name))
  ]) @value

; `TEST(Stack, Pops)` is named `Stack.Pops`.
(function_definition
  !type
  declarator: (function_declarator
    declarator: (identifier) @_macro
    parameters: (parameter_list . (_) @owner . (_) @name .))
  (#match? @_macro "^(TYPED_)?TEST(_[FP])?$")) @function

(using_declaration) @import @ordered
(using_declaration (_) @name (#set! extract "([^:]+)$")) @item
(using_declaration "namespace" (_) @name (#set! name "<{}>")) @item
