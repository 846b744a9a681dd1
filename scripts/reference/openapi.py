"""The API's contract. It takes over a second to build, and three files are made from it."""

from memvet.web.app import openapi_document

OPENAPI = openapi_document()
