# The targets are services, simulation, training and minio. DEVICE is cuda or cpu.
# Libraries come before our code, so that a change to the code rebuilds only thin layers.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS tools
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates libgomp1 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /tmp foldkiln \
    && python3 -m venv /opt/tools \
    && /opt/tools/bin/pip install --quiet --no-cache-dir 'py-rattler>=0.30,<0.31' uv
COPY services/foldkiln/conda.py /opt/tools/conda.py
# Without compiled bytecode, a read-only root would compile every import again in every process.
ENV PATH=/opt/env/bin:/opt/tools/bin:$PATH UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never \
    PYTHONPATH=/opt/app PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/tmp/kernels NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=

FROM tools AS minio
RUN /opt/tools/bin/python /opt/tools/conda.py /opt/env minio-server && rm -rf /root/.cache
ENV MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off
USER 10001
ENTRYPOINT ["minio"]

# Only these lists, and no other part of pyproject.toml, decide whether the libraries are installed again.
FROM tools AS lists
COPY pyproject.toml /
RUN python -c "import tomllib; project = tomllib.load(open('/pyproject.toml', 'rb'))['project']; \
extras = project['optional-dependencies']; \
print(*project['dependencies'], *extras['cluster'], sep='\n', file=open('/services.txt', 'w')); \
print(*extras['train'], sep='\n', file=open('/training.txt', 'w'))"

FROM tools AS libraries
COPY --from=lists /services.txt /opt/tools/
RUN uv venv --quiet --python /usr/bin/python3 /opt/env \
    && uv pip install --quiet --python /opt/env -r /opt/tools/services.txt

FROM libraries AS app
COPY . /src
RUN uv pip install --quiet --python /opt/env --no-deps --target /opt/app /src \
    && NUMBA_CACHE_DIR=/opt/app/kernels python /src/images/warm.py /src/examples/villin \
    && install -m 755 /src/images/entrypoint.sh /opt/app/

FROM libraries AS services
COPY --from=app /opt/app /opt/app
USER 10001
ENTRYPOINT ["/opt/app/entrypoint.sh"]
CMD ["foldkiln", "serve", "--listen", "0.0.0.0:7457"]

FROM libraries AS simulation
ARG DEVICE
RUN build=$([ "$DEVICE" = cuda ] && echo cuda || echo h) \
    && CONDA_OVERRIDE_CUDA=12.9 /opt/tools/bin/python /opt/tools/conda.py /opt/gromacs \
        "gromacs 2026.3.* nompi_$build*" 'plumed 2.* *nompi*' \
    && rm -rf /root/.cache
ENV FOLDKILN_GMX=/opt/gromacs/bin/gmx NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=app /opt/app /opt/app
USER 10001
ENTRYPOINT ["/opt/app/entrypoint.sh"]

FROM tools AS training
ARG DEVICE
COPY --from=lists /services.txt /training.txt /opt/tools/
# PyPI's PyTorch always brings CUDA's gigabytes, so the CPU's comes from conda-forge.
RUN if [ "$DEVICE" = cuda ]; then uv venv --quiet --python /usr/bin/python3 /opt/env; \
    else /opt/tools/bin/python /opt/tools/conda.py /opt/env 'python 3.11.*' 'pytorch * cpu_generic*' \
        && /opt/env/bin/python -m compileall -qq -j 0 /opt/env/lib/python3.11 -x /test; fi; \
    uv pip install --quiet --python /opt/env -r /opt/tools/services.txt -r /opt/tools/training.txt \
    && rm -rf /root/.cache
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility RAY_USAGE_STATS_ENABLED=0
COPY --from=app /opt/app /opt/app
USER 10001
ENTRYPOINT ["/opt/app/entrypoint.sh"]
