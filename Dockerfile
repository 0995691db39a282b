FROM python:3.12-slim

RUN useradd --create-home --uid 10001 spinpool
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY client client
COPY engine engine
COPY server server
COPY worker worker
ARG EXTRAS=server,worker
RUN pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

USER 10001
WORKDIR /home/spinpool
# Docker gives a new volume the owner of the folder that it covers.
RUN mkdir .cache
EXPOSE 8765
CMD ["spinpool", "server", "--host", "0.0.0.0"]
