import json
import os
import subprocess
import sys

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from memvet.web.app import openapi_document
from memvet.web.server import listen, serving

# For a longer search, raise it.
EXAMPLES = int(os.environ.get("MEMVET_TEST_API_EXAMPLES", "2"))
OPERATIONS = [one.ok() for one in schemathesis.openapi.from_dict(openapi_document()).get_all_operations()]
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_the_document_is_the_same_in_every_process():
    program = "import json, memvet.web.app as web; print(json.dumps(web.openapi_document()))"
    fresh = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"})
    openapi_document()["paths"]["/v1/candidates"]["post"]["x-roles"].append("reader")
    assert fresh.decode().strip() == json.dumps(openapi_document())


def test_the_document_is_valid_openapi():
    schemathesis.openapi.from_dict(openapi_document()).validate()


@pytest.fixture(scope="module")
def base_url(shared_site):
    with listen("127.0.0.1", 0) as listener, serving(shared_site.app, listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_generated_requests_get_only_documented_answers(tenant, base_url, operation):
    is_subjects = operation.path.startswith("/v1/me/")
    bearer = tenant.bearer("subject") if is_subjects else tenant.bearer("operator", tenants=["*"])
    real = {"tenant": tenant.name, "memory_id": tenant.memory_id, "item_id": tenant.item_id}
    real["decision_id"] = tenant.rejection_id

    for mode in GenerationMode:

        @seed(1)
        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode))
        def check(case):
            if "wait" in (case.query or {}):
                case.query["wait"] = 0
            case.call_and_validate(base_url=base_url, headers=bearer.headers, checks=CHECKS)
            # Again on real records, since a made-up id stops at 404.
            if known := real.keys() & (case.path_parameters or {}).keys():
                case.path_parameters.update({name: real[name] for name in known})
                case.call_and_validate(base_url=base_url, headers=bearer.headers, checks=CHECKS)

        check()
