# `make image` builds an image and tags it with the version. `make image-check` builds the stage `check`.

# Any Debian image with Python and its venv module will do.
ARG BASE=python:3.11-slim-bookworm

FROM $BASE AS installed
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY . /src
RUN python3 -m venv /opt/stenopool && /opt/stenopool/bin/pip install --constraint /src/constraints.txt "/src[traces]"

FROM installed AS installed-cuda
# The driver comes from the host, through NVIDIA's container toolkit.
RUN /opt/stenopool/bin/pip install --constraint /src/constraints.txt --constraint /src/constraints-cuda.txt "/src[cuda]"

FROM $BASE AS runtime
RUN useradd --uid 10001 --user-group --home-dir /tmp stenopool && install -d -o 10001 -g 10001 /models /data
ENV PATH=/opt/stenopool/bin:$PATH STENOPOOL_MODEL_CACHE=/models STENOPOOL_HOME=/data
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["stenopool"]
CMD ["serve", "--host", "0.0.0.0"]

FROM runtime AS cuda
COPY --from=installed-cuda /opt/stenopool /opt/stenopool
# Some clusters mount the driver under /usr/local/nvidia.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime AS cpu
COPY --from=installed /opt/stenopool /opt/stenopool

FROM cpu AS check
COPY samples/harbour.mp3 /tmp/
RUN id && test "$(id -u)" = 10001 \
    && stenopool --version \
    && stenopool transcribe /tmp/harbour.mp3 --model base > /tmp/harbour.txt \
    && grep "weekly report" /tmp/harbour.txt

# A build that names no target gets the CPU image.
FROM cpu
