"""Passes the variables that request a report into tox's environments, which start without them."""

import os

FOLDER = os.path.dirname(os.path.abspath(__file__))


def install(api):
    variables_of = api.ToxEnv.environment_variables.fget

    def with_ours(environment):
        variables = variables_of(environment)
        for name, value in os.environ.items():
            if name.startswith(("WORKBENCH_REPORTS", "WORKBENCH_JUNIT")):
                variables[name] = value
        paths = variables.get("PYTHONPATH", "").split(os.pathsep)
        if FOLDER not in paths:
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [FOLDER] + paths))
        return variables

    api.ToxEnv.environment_variables = property(with_ours)
