; This file is appended to ecmascript.scm.

(field_definition property: (_) @name) @value
(field_definition property: (_) @name value: (arrow_function body: (_) @body)) @function
