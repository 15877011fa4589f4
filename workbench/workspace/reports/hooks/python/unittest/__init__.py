"""Loads the report hooks and then the real `unittest`, if `sitecustomize` has not run.

That is the case under `python -S`, and if the project's own `sitecustomize` comes first.
"""

import workbench_imports

workbench_imports.hand_over(__name__)
