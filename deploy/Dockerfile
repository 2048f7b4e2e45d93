# Build it from the repository's root: docker build -f deploy/Dockerfile -t reviewmesh .
FROM python:3.13-slim-trixie

# Mirrors belong to whoever keeps them fresh, and are mounted read-only.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git make \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory '*' \
    && useradd --uid 10001 --no-create-home reviewmesh \
    && install -d -o 10001 /data

WORKDIR /source
COPY requirements.txt ./
RUN pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY contracts contracts
COPY policies policies
COPY services services
RUN pip install --no-cache-dir --no-deps .

USER 10001
ENV REVIEWMESH_HOME=/data HOME=/tmp
WORKDIR /data
ENTRYPOINT ["reviewmesh"]
