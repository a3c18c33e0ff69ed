# The default image is complete. `--target small` only serves trees built with `--effort low`.
FROM python:3.11-slim-bookworm AS environment
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/topictree
ENV PATH=/opt/topictree/bin:$PATH
WORKDIR /source
COPY constraints.txt .


FROM environment AS build-small
COPY requirements-small.txt .
RUN pip install --constraint constraints.txt --requirement requirements-small.txt
COPY . .
RUN pip install --no-deps .


FROM environment AS build
# PyPI's PyTorch brings several gigabytes of CUDA, so the CPU build goes in first.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --constraint constraints.txt --no-deps --index-url "$TORCH_INDEX" torch
COPY . .
RUN pip install --constraint constraints.txt ".[cluster]"


FROM python:3.11-slim-bookworm AS runtime
# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home topictree \
    && install --directory --owner topictree --group topictree /data /models
ENV PATH=/opt/topictree/bin:$PATH \
    HF_HOME=/models \
    NUMBA_CACHE_DIR=/models/numba
USER 10001
# With no database URL, SQLite's file lands here.
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["topictree"]


FROM runtime AS small
COPY --from=build-small /opt/topictree /opt/topictree
CMD ["serve", "--host", "0.0.0.0", "--no-builds"]


FROM runtime
COPY --from=build /opt/topictree /opt/topictree
CMD ["serve", "--host", "0.0.0.0"]
