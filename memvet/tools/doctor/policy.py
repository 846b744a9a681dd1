"""The doctor's checks of the policy, and of the detectors that it names."""

from collections.abc import Iterator

from memvet.formats.yaml_files import read_yaml
from memvet.schemas.custody import Diagnosis
from memvet.schemas.policy import Policy
from memvet.schemas.settings import Settings
from memvet.services.runtime.deployment import Deployment


def check_policy_file(settings: Settings) -> Iterator[Diagnosis]:
    if settings.policy:
        yield Diagnosis.ok(
            "policy file", f"{settings.policy} is valid, as {read_yaml(settings.policy, Policy).version}."
        )


def check_policy(deployment: Deployment) -> Iterator[Diagnosis]:
    version = deployment.policy().version
    if deployment.overrides_policy_file():
        detail = (
            f"Workers and servers use the activated policy {version}, and not {deployment.settings.policy}."
        )
        yield Diagnosis.warn(
            "policy", detail, "Run `memvet policy activate` on the file, or leave --policy out."
        )
    else:
        yield Diagnosis.ok("policy", f"{version} is in force.")


def check_detectors(deployment: Deployment) -> Iterator[Diagnosis]:
    policy = deployment.policy()
    detectors = deployment.detectors(policy)
    (findings,) = detectors.scan(["Card 4111 1111 1111 1111."])
    if not findings:
        yield Diagnosis.fail(
            "detectors", "They missed a test card number.", "Reinstall memvet's dependencies."
        )
    else:
        yield Diagnosis.ok("detectors", " ".join(detectors.names))
    if policy.detection.spacy_pipeline == "auto":
        yield Diagnosis.warn(
            "spaCy",
            "`spacy_pipeline: auto` names no pipeline, so names and places are not marked as personal.",
            "Name an installed one, such as en_core_web_sm, or remove the setting.",
        )
