"""Loading models: their files, their conversion, and what their own settings say."""

import json
import os
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest

from memvet.classifiers import embedding
from memvet.classifiers.model_files import MODULES, POOLING, PROMPTS, find_model
from memvet.classifiers.reranking import Reranker
from memvet.errors import InvalidInput, Unavailable
from memvet.schemas.settings import DEFAULT_MODEL, SMALL_MODEL, SMALL_RERANKER

pytestmark = pytest.mark.usefixtures("real_model")

TEXTS = ["Prefers aisle seats", "Has a dog called Biscuit, and walks it along the canal before work"]


def linked(model, folder, **settings):
    """A folder with a hub model's files, and these JSON files in place of its own."""
    source = find_model(model).folder
    for name in {*(str(path.relative_to(source)) for path in source.rglob("*.*")), *settings}:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name not in settings:
            (folder / name).symlink_to(source / name)
        elif settings[name] is not None:
            (folder / name).write_text(json.dumps(settings[name]))
    return str(folder)


def test_a_converted_model_gives_the_vectors_of_its_published_graph():
    converted = embedding.OnnxEmbedder("sentence-transformers/all-MiniLM-L6-v2").embed(TEXTS)
    assert ((converted * embedding.OnnxEmbedder(SMALL_MODEL).embed(TEXTS)).sum(axis=1) > 0.97).all()


def test_a_text_has_the_same_vector_alone_and_in_a_batch():
    embedder = embedding.OnnxEmbedder(DEFAULT_MODEL)
    assert embedder.embed(TEXTS)[0] == pytest.approx(embedder.embed(TEXTS[:1])[0], abs=0.005)


def test_a_graph_s_external_weights_are_fetched_before_it(monkeypatch, tmp_path):
    offered, fetched = ["onnx/model.onnx_data", "onnx/model.onnx", "tokenizer.json"], []

    def download(_, name, revision):
        fetched.append(name)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
        return tmp_path / name

    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda *_, revision: offered)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    find_model("example/large")
    assert fetched == offered


def test_a_model_knows_which_languages_it_reads():
    english, arabic, wolof = "Where does she work?", "أين تعمل هذه الأيام؟", "Ñaata xale la am ci këram?"
    default, small = (embedding.OnnxEmbedder(model).fluency for model in (DEFAULT_MODEL, SMALL_MODEL))
    assert (
        min(default(english), default(arabic), default("她在哪里工作？"), small(english), default("4471"))
        > 0.8
    )
    assert max(default(wolof), small(arabic), small("የት ትሰራለች")) < 0.5


def test_another_host_s_conversion_is_the_same_model(tmp_path, monkeypatch):
    ours = embedding.OnnxEmbedder(DEFAULT_MODEL)
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    theirs = embedding.OnnxEmbedder(linked(DEFAULT_MODEL, tmp_path / "model"))
    assert len(list((tmp_path / "assets").rglob("model.onnx"))) == 1
    assert theirs.digest == ours.digest and np.array_equal(theirs.embed(TEXTS), ours.embed(TEXTS))


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "assets").write_text("a file, where a folder should be")
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    with pytest.raises(Unavailable, match="HF_ASSETS_CACHE"):
        find_model(DEFAULT_MODEL).graph()


def test_a_cached_model_costs_no_request(monkeypatch):
    name = find_model(DEFAULT_MODEL, [MODULES, POOLING]).name
    for request in ("list_repo_files", "hf_hub_download"):
        monkeypatch.setattr(huggingface_hub, request, None)
    assert find_model(DEFAULT_MODEL, [MODULES, POOLING]).name == find_model(name).name == name


def test_pooling_and_prefixes_come_from_the_model_s_files_and_make_it_another_model(tmp_path):
    plain = embedding.OnnxEmbedder(SMALL_MODEL)
    prompts = {"prompts": {"query": "query: ", "document": "passage: "}}
    prefixed = embedding.OnnxEmbedder(linked(SMALL_MODEL, tmp_path / "prefixed", **{PROMPTS: prompts}))
    assert np.array_equal(prefixed.embed(["seats"]), plain.embed(["passage: seats"]))
    assert np.array_equal(prefixed.embed_query("seats"), plain.embed_query("query: seats"))
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    first_token = embedding.OnnxEmbedder(linked(SMALL_MODEL, tmp_path / "first", **{POOLING: pooling}))
    assert first_token.embed(TEXTS)[0] @ plain.embed(TEXTS)[0] < 0.9
    assert len({plain.digest, prefixed.digest, first_token.digest}) == 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({POOLING: {"pooling_mode_max_tokens": True}}, "pools by max_tokens"),
        ({POOLING: None}, "has no 1_Pooling"),
        ({MODULES: [{"type": "sentence_transformers.models.Dense"}]}, "Dense step"),
        ({"config.json": {"model_type": "mpnet", "hidden_act": "gelu"}}, "only BERT and RoBERTa"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(tmp_path, monkeypatch, settings, cause):
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    with pytest.raises(InvalidInput, match=cause):
        embedding.OnnxEmbedder(linked(DEFAULT_MODEL, tmp_path / "model", **settings))


def test_a_reranker_takes_the_longest_query_and_an_embedding_model_is_no_reranker():
    passages = ["Berlin has 3.5 million inhabitants.", "Berlin is known for its museums."]
    for query in ("How many people live in Berlin?", "How many people live in Berlin? " * 250):
        answer, other = Reranker(SMALL_RERANKER).scores(query, passages)
        assert answer > other
    with pytest.raises(InvalidInput, match="no reranker"):
        Reranker(SMALL_MODEL)


def test_the_model_runtime_keeps_no_device_id_or_events_to_report(tmp_path):
    environment = os.environ | {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        "ORT_DISABLE_TELEMETRY": "0",
    }
    subprocess.run([sys.executable, "-c", "import memvet.classifiers.encoder"], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
