FROM python:3.11-slim AS build
RUN python -m venv /opt/memvet
WORKDIR /source
COPY pyproject.toml README.md ./
COPY memvet memvet
COPY corpus corpus
RUN /opt/memvet/bin/pip install --no-cache-dir .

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
