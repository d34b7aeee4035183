# From the top of the repository: docker build -f docs/examples/kubernetes/Dockerfile -t train .
FROM debian:12 AS build
COPY . /source
WORKDIR /source
RUN bash -ec 'source scripts/common.sh; install_packages build; build /build; cmake --install /build'

FROM debian:12
RUN apt-get update && apt-get install -y --no-install-recommends \
    libuv1 libcjson1 libhwloc15 libmicrohttpd12 python3-torch \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/drover /usr/local/bin/
COPY --from=build /usr/local/libexec/drover /usr/local/libexec/drover
COPY docs/examples/ddp/train.py /app/
WORKDIR /app

# The array form makes drover PID 1: it gets the stop signal, and reaps orphans.
ENTRYPOINT ["drover", "run", "--gang"]
CMD ["--", "python3", "train.py"]
