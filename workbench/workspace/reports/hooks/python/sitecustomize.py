"""Loads the report hooks as Python starts, and then the project's own `sitecustomize`."""

import workbench_imports

workbench_imports.hand_over(__name__)
