"""Write `examples/sealing-vectors.json`. HPKE draws a new key for each record, so each run gives other values."""

import json
from pathlib import Path

from memvet.formats.records import candidate_json
from memvet.formats.sealing import Opener, Sealer
from memvet.formats.signing import Signer

_WRITER_SEED, _PRIVATE_KEY = bytes(range(32)), bytes(range(32, 64))
_OPENER = Opener([_PRIVATE_KEY], bytes(range(64, 96)))
_COMMON = {"tenant_id": "northstar", "purposes": ["travel"], "source": {"type": "user", "ref": "message:1"}}
_CANDIDATES = [
    _COMMON | {"subject_id": "user-4", "text": "Prefers aisle seats"},
    _COMMON | {"subject_id": " zoe\u0301", "text": "Préfère ቡና"},
    _COMMON | {"scope": "tenant", "text": "The lounge opens at six"},
]


def vectors() -> dict[str, object]:
    signer, sealing_key = Signer.from_seed(_WRITER_SEED), _OPENER.sealing_key("northstar")
    records = []
    for fields in _CANDIDATES:
        key, value, headers = Sealer(sealing_key, signer).record(fields)
        records.append(
            {
                "plaintext": candidate_json(fields).decode(),
                "key": key.decode(),
                "value_hex": value.hex(),
                "headers": {name: header.decode() for name, header in headers},
            }
        )
    return {
        "writer_seed_hex": _WRITER_SEED.hex(),
        "deployment_private_key_hex": _PRIVATE_KEY.hex(),
        "sealing_key": sealing_key.model_dump(),
        "sealing_key_for_all_tenants": _OPENER.sealing_key().model_dump(),
        "records": records,
    }


if __name__ == "__main__":
    path = Path(__file__).parent.parent / "examples/sealing-vectors.json"
    path.write_text(json.dumps(vectors(), indent=2) + "\n")
