"""What an agent imports. It loads no model and no server code."""

from memvet.client.asynchronous import AsyncClient
from memvet.client.blocking import Client
from memvet.client.conversations.extraction import Extraction, Extractor
from memvet.client.kafka import Kafka
from memvet.client.tracing import trace
from memvet.formats.prompt import render_prompt

__all__ = ["AsyncClient", "Client", "Extraction", "Extractor", "Kafka", "render_prompt", "trace"]
