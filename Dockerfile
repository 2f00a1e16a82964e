ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
RUN python -m venv /opt/kuberth
# The pinned dependencies come first, so that their layer outlasts a change to the source.
COPY requirements.txt ./
RUN /opt/kuberth/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY src src
# With the pins as constraints, whatever the extra adds is pinned too.
RUN /opt/kuberth/bin/pip install --no-cache-dir --constraint requirements.txt ".[serve]"

FROM ${BASE}
COPY --from=build /opt/kuberth /opt/kuberth
ENV PATH=/opt/kuberth/bin:$PATH PYTHONUNBUFFERED=1
# By number, so that a kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 10259
ENTRYPOINT ["kuberth"]
CMD ["serve", "pods"]
