[(comment) (documentation_comment)] @comment
[(verbatim_string_literal) (raw_string_literal) (interpolated_string_expression)] @string
[(declaration_list) (enum_member_declaration_list) (block)] @open
[(namespace_declaration) (file_scoped_namespace_declaration)] @branch
(preproc_if) @begin
(preproc_endif) @end
[(preproc_else) (preproc_nullable)] @label
(global_statement) @wrapper

(class_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class

(method_declaration name: (_) @name) @function
(local_function_statement name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(destructor_declaration name: (_) @name (#set! name "~{}")) @function
(operator_declaration operator: _ @name (#set! name "operator{}")) @function
(conversion_operator_declaration type: (_) @name (#set! name "operator {}")) @function
(indexer_declaration "this" @name) @function

(delegate_declaration name: (_) @name) @value
(event_declaration name: (_) @name) @value
(property_declaration name: (_) @name) @value
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name))) @value
(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @value
(enum_member_declaration name: (_) @name) @field

; A struct is laid out in the order of its fields.
(struct_declaration
  body: (declaration_list
    (field_declaration (variable_declaration (variable_declarator name: (_) @name))) @field))

(using_directive) @import
(using_directive !name (_) @name (#set! name "<{}>")) @item
(using_directive name: (_) @name) @item

[(shebang_directive) (extern_alias_directive) (preproc_define)] @preamble

([(comment) (documentation_comment)] @directive (#match? @directive "^(///|/\\*\\*)"))
((preproc_pragma) @directive (#match? @directive "\\bdisable\\b"))
((preproc_pragma) @trailer (#match? @trailer "\\brestore\\b"))
(record_declaration (parameter_list (parameter name: (_) @declared)))
