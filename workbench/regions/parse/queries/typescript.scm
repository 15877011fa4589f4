; This file is appended to ecmascript.scm.

[(interface_body) (enum_body)] @open
(ambient_declaration) @wrapper
(ambient_declaration "global") @branch
(expression_statement (internal_module)) @wrapper

(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(internal_module name: (_) @name) @class
(module name: (_) @name) @class
(type_alias_declaration name: (_) @name) @value
(type_alias_declaration name: (_) @name value: (object_type) @body) @class

(function_signature name: (_) @name) @function
(method_signature name: (_) @name) @function
(abstract_method_signature name: (_) @name) @function
(property_signature name: (_) @name) @value
(public_field_definition name: (_) @name) @value
(public_field_definition name: (_) @name value: (arrow_function body: (_) @body)) @function
(enum_body name: (_) @name @field)
(enum_assignment name: (_) @name) @field

(import_statement (import_require_clause source: (_) @source)) @import @ordered
(import_require_clause (identifier) @name) @item

; A constructor's parameter with a modifier is also a property.
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @assigned)
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @assigned)
