import pytest
import yaml

from memvet.errors import InvalidInput
from memvet.formats.yaml_files import read_yaml
from memvet.schemas.policy import Policy


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "policy.yaml").write_text(text)
        return read_yaml(tmp_path / "policy.yaml", Policy)

    return read


def aliases(step):
    return "a0: &a0 {x: y}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {step.replace('@', f'*a{n}')}\n" for n in range(40)
    )


REFUSED = {
    "empty": ("", "is empty"),
    "comments": ("# special_roles: [clinician]\n", "is empty"),
    "marker": ("---\n", "is empty"),
    "list": ("[]", "dictionary"),
    "bare special_roles": ("special_roles:\n", "line 1: special_roles has no value"),
    "bare purposes": ("purposes:\n#  support: {}\n", "purposes has no value"),
    "bare roles": ("purposes:\n  fraud:\n    roles:\n", "line 3: roles has no value"),
    "bare override": (
        "special_roles: [a]\ntenants: {clinic: {special_roles}}",
        "line 2: special_roles has no",
    ),
    "twice": ("tenants:\n  7: {}\n  '7': {}", "line 3: 7 stands twice"),
    "twice in a merge": ("<<: {secrets: mask, secrets: reject}", "stands twice"),
    "bad date": ("lifetimes: {claim_days: 2026-13-45}", "lifetimes.claim_days"),
    "tagged date": ("lifetimes: {claim_days: !!timestamp 2026-13-45}", "tag"),
    "tagged flag": ("recall_global: !!bool perhaps", "tag"),
    "base 60": ("lifetimes: {working_hours: 1:30}", "lifetimes.working_hours"),
    "endless number": ("budgets: {run: " + "9" * 5000 + "}", "budgets.run"),
    "bad escape": (r'secrets: "\UFFFFFFFF"', "not YAML"),
    "nested aliases": (aliases("[@, @]"), "aliases expand"),
    "nested merges": (aliases("{<<: [@, @]}"), "aliases expand"),
    "circle": ("tenants: &a {x: *a}", "holds itself"),
    "deep": ("[" * 1000, "nested too deeply"),
    "large": ("#" * 5_000_000, "over 4 MiB"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_file_is_refused_and_never_widens_the_policy(read, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(text)


def test_a_value_means_what_a_person_reads(read):
    policy = read(
        "lifetimes: {claim_days: 030}\nbudgets: {run: 010, hourly: 20_000}\nrecall_global: no\n"
        "tenants: {NO: {}, 2024: {}}\n"
        "checks: {place: {key: k, one_of: [NO, on, 030, 2026-03-01, 12:30, true, 7, 0.5]}}"
    )
    assert (policy.lifetimes.claim_days, policy.budgets.run, policy.budgets.hourly) == (30, 10, 20000)
    assert (policy.recall_global, list(policy.tenants)) == (False, ["NO", "2024"])
    assert policy.checks["place"].one_of == ("NO", "on", "030", "2026-03-01", "12:30", True, 7, 0.5)


def test_aliases_and_merges_are_followed(read):
    policy = read("purposes:\n  a: &a {owner: Risk, roles: [analyst]}\n  b: {<<: *a, owner: Care}")
    assert (policy.purposes["b"].owner, policy.purposes["b"].roles) == ("Care", ("analyst",))


def test_the_defaults_read_back_as_they_are_printed(read):
    assert read(yaml.safe_dump(Policy().model_dump(mode="json"))).version == Policy().version
