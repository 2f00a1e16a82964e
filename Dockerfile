# It must have glibc, so not Alpine: cel-expr-python has no wheels for musl.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
RUN python -m venv /opt/kuberth
# The pinned dependencies come first, so that their layer outlasts a change to the source.
COPY requirements.txt ./
RUN /opt/kuberth/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY src src
# Every extra, as the chart runs every server from this one image.
RUN /opt/kuberth/bin/pip install --no-cache-dir --constraint requirements.txt ".[all]"

FROM ${BASE}
COPY --from=build /opt/kuberth /opt/kuberth
ENV PATH=/opt/kuberth/bin:$PATH PYTHONUNBUFFERED=1
# By number, so that a kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8080 8443 9443 10259 10351 10352
ENTRYPOINT ["kuberth"]
CMD ["serve", "pods"]
