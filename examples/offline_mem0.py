"""A real mem0 `Memory` with stand-ins for its two models, so that the manual's example needs no API key."""

import json
import zlib

import mem0

SIZE = 64


class WordEmbedder:
    def embed(self, text, memory_action=None):
        slots = [zlib.crc32(word.encode()) % SIZE for word in text.lower().split()]
        return [float(slots.count(slot)) for slot in range(SIZE)]


class ScriptedModel:
    def generate_response(self, messages, response_format):
        facts = [{"text": "Prefers aisle seats", "key": "seat"}] if "aisle" in messages[-1]["content"] else []
        return json.dumps({"facts": facts})


def offline_mem0():
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"provider": "qdrant", "config": {"path": ":memory:", "embedding_model_dims": SIZE}}
    memory = mem0.Memory.from_config(
        {"vector_store": store, "history_db_path": ":memory:", "llm": unused, "embedder": unused}
    )
    memory.embedding_model, memory.llm = WordEmbedder(), ScriptedModel()
    return memory
