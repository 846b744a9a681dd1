import pytest

from memvet.classifiers.detectors import build_detectors
from memvet.classifiers.redaction import redact
from memvet.schemas.detection import DetectionSettings


@pytest.fixture(scope="session")
def detectors():
    return build_detectors(DetectionSettings(spacy_pipeline=False))


@pytest.fixture
def found(detectors):
    """The text of each span of the given kinds."""

    def spans(text, *kinds):
        return [text[f.start : f.end] for f in detectors.scan([text])[0] if f.kind in kinds]

    return spans


@pytest.fixture
def masked(detectors):
    def mask(text):
        return redact(text, [f for f in detectors.scan([text])[0] if f.kind in {"secret", "identifier"}])

    return mask
