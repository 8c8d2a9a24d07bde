ARG BASE
FROM ${BASE} AS pause
USER 65535
ENTRYPOINT ["sh", "-c", "trap exit TERM; sleep infinity & wait"]

FROM ${BASE} AS node
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends conntrack containerd iproute2 iptables procps runc \
    && rm -rf /var/lib/apt/lists/*
COPY node.sh /
ENTRYPOINT ["bash", "/node.sh"]
