import re

import pytest

from memvet.classifiers.detectors import build_detectors
from memvet.errors import InvalidInput
from memvet.schemas.detection import DetectionSettings

STATED = [
    '{"user": "ito", "password": "«root»"}',
    '{"pwd": "«password»"}',
    "My password is «simple otter lamp gravel».",
    '{"password": "«green teapot»"}',
    '{"password": {"old": "«heron»"}}',
    '{"db_password": "«NIGHT_OWL»"}',
    "RABBITMQ_PASSWORD: «rabbit»",
    "SMTP_PASSWORD=«mailer»",
    "api_secret=«OUR_BIG_SECRET»",
    "Password:\n«heron»",
    "My password is «green teapot».",
    "Her password is «blue 7 owls fly».",
    "My password is just «daffodil», all lower case.",
    "My password is «75%Cocoa!» and I like it.",
    "His password is «03/11/1979».",
    "Passwords: «daffodil, heron, teapot»",
    "my passport number is «k7310582»",
    "hire: driver=Ito, dl_no=«F5520318», class=van",
    "ssn_value=«536904399»",
    "Enrolled with Ugandan ID «30582917» in May.",
    '{"columns": ["name", "ssn"], "rows": [["Ito", "«536904399»"]]}',
]
DESCRIBED = [
    "The lock gates turned until 1928, when the new works opened.",
    "The password is case sensitive.",
    "My password is expiring.",
    "The password is 16 characters.",
    "The password is generated.",
    "Password: must be changed every month",
    '{"password": "required"}',
    '{"password": "Password is too short"}',
    '{"password": "********"}',
    '{"password": null}',
    '{"password": "Password"}',
    '{"password_length": "twelve"}',
    "DB_PASSWORD=${DB_PASSWORD}",
    "password = os.environ['PASSWORD']",
    "password: <your password>",
    "api_key=YOUR_API_KEY",
    "My password is [password].",
    '{"columns": ["name", "order"], "rows": [["Ito", "536904399"]]}',
]


@pytest.mark.parametrize("marked", [*STATED, *DESCRIBED])
def test_a_stated_value_is_found_whole_and_a_description_is_not(detectors, marked):
    text = re.sub("[«»]", "", marked)
    found = [finding for finding in detectors.scan([text])[0] if finding.kind in ("secret", "identifier")]
    assert [text[finding.start : finding.end] for finding in found] == re.findall("«(.*?)»", marked)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"patterns": [{"regex": r"(?u)E-\d{4}"}]}, "inline flag"),
        ({"patterns": [{"regex": r"E-\d{4}"}], "needs_context": True}, "never match"),
        ({"patterns": [{"regex": r"E-\d{4}", "score": 0.3}]}, "never match"),
    ],
)
def test_a_recognizer_that_cannot_work_is_refused(fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        build_detectors(DetectionSettings(recognizers=[{"name": "STAFF"} | fields]))
