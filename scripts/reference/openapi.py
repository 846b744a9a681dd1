"""The API's contract. It takes over a second to build, and three files are made from it."""

from memvet.web.app import openapi_document

OPENAPI = openapi_document()
# The heading of each tag, in the pages of routes and of fields.
TITLES = {
    "writing": "Write memories",
    "reading": "Recall memories",
    "review": "Review",
    "memories": "Inspect memories",
    "removal": "Revoke and erase",
    "holds": "Holds and incidents",
    "subjects": "Act for a subject",
    "me": "A subject's own routes",
    "exports": "Export",
    "proof": "Proof and tenants",
    "audit": "Audit",
    "approvals": "Second approvals",
    "management": "Tokens, writers and policy",
}
