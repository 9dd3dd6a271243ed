FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml hatch_build.py requirements.lock README.md LICENSE ./
COPY services services
COPY web web
COPY workers workers
COPY migrations migrations
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/callbox && /opt/callbox/bin/pip install --constraint requirements.lock .

FROM python:3.11-slim
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home callbox && install -d -o callbox -g callbox /data /secrets
COPY --from=build /opt/callbox /opt/callbox
ENV PATH=/opt/callbox/bin:$PATH PYTHONUNBUFFERED=1 CALLBOX_DATA_DIR=/data
USER callbox
WORKDIR /home/callbox
EXPOSE 8000
CMD ["callbox", "serve", "--host=0.0.0.0", "--port=8000"]
