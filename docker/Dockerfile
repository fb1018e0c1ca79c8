# From the checkout: docker build -f docker/Dockerfile --target serve .   (or --target train)
FROM python:3.12-slim AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python:3.12-slim AS serve
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir /wheel/*.whl
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --create-home fengxiang && install -d -o fengxiang /state /bundle /sample
COPY stream/sample /sample
USER 10001
ENV FENGXIANG_STATE=/state PYTHONUNBUFFERED=1
ENTRYPOINT ["fengxiang"]

FROM serve AS train
USER root
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir "$(echo /wheel/*.whl)[train]"
USER 10001
