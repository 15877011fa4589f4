[(line_comment) (block_comment)] @comment
(string_literal) @string
[
  (class_body) (interface_body) (annotation_type_body) (enum_body) (enum_body_declarations)
  (block) (constructor_body)
] @open

(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(annotation_type_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class

(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(compact_constructor_declaration name: (_) @name) @function
(annotation_type_element_declaration name: (_) @name) @value
(field_declaration declarator: (variable_declarator name: (_) @name)) @value
(constant_declaration declarator: (variable_declarator name: (_) @name)) @value
(enum_constant name: (_) @name) @field

; Lombok generates a constructor whose parameters follow the order of the fields.
(class_declaration
  (modifiers) @_annotations
  body: (class_body (field_declaration declarator: (variable_declarator name: (_) @name)) @field)
  (#match? @_annotations "@(lombok\\.)?(\\w+ArgsConstructor|Value|Data)\\b"))

(import_declaration) @import
(import_declaration (scoped_identifier name: (_) @name)) @item
(import_declaration [(identifier) (scoped_identifier)] @name (asterisk) (#set! name "<{}.*>")) @item

(package_declaration) @preamble

((block_comment) @directive (#match? @directive "^/\\*\\*"))
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @declared)))
