# The full image has the C compiler that Faust needs on arm64.
FROM python:3.11 AS build
ENV UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /source
# All that is downloaded is checked against the lock. As a constraint, it installs only what memvet needs to run.
COPY requirements/locked.txt pyproject.toml README.md ./
RUN sed -n '/^uv==/,/[^\\]$/p' locked.txt | pip install --no-cache-dir --requirement /dev/stdin \
    && python -m venv /opt/memvet \
    && uv pip install --python /opt/memvet --require-hashes --constraints locked.txt \
        --build-constraints locked.txt --requirements pyproject.toml \
    && /opt/memvet/bin/python -c "import faust._cython.streams"
COPY memvet memvet
COPY corpus corpus
RUN uv build --wheel --require-hashes --build-constraints locked.txt \
    && uv pip install --python /opt/memvet --no-deps dist/*.whl

FROM python:3.11-slim
# A new volume takes its owner and mode from the folder that it covers.
RUN useradd --uid 10001 --create-home memvet \
    && install --directory --owner memvet --group memvet --mode 700 /data /keys /journal /models
COPY --from=build /opt/memvet /opt/memvet
ENV PATH=/opt/memvet/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MEMVET_DATA=/data \
    HF_HOME=/models
USER 10001
WORKDIR /home/memvet
ENTRYPOINT ["memvet"]
CMD ["--help"]
