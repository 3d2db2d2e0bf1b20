FROM python:3.12-slim AS build
COPY requirements.txt .
RUN pip wheel --no-cache-dir --require-hashes -r requirements.txt --wheel-dir /wheels
COPY pyproject.toml README.md /source/
COPY webhook /source/webhook
RUN pip wheel --no-cache-dir --no-deps /source --wheel-dir /wheels
# Most of the kubernetes client is typed APIs, their models and an asyncio twin, which it loads lazily and startgate never uses.
RUN python -m venv --without-pip /opt/startgate \
 && pip --python /opt/startgate/bin/python install --no-cache-dir --no-index --no-deps --no-compile /wheels/*.whl \
 && cd /opt/startgate/lib/python*/site-packages \
 && rm -r kubernetes/aio kubernetes/client/api/*_api.py kubernetes/client/models/v[0-9]*.py aiohttp* \
 && python -m compileall -q -j0 --invalidation-mode unchecked-hash .

FROM python:3.12-slim
COPY --from=build /opt/startgate /opt/startgate
ENV PATH=/opt/startgate/bin:$PATH
# The base has no bytecode for the standard library, and a read-only root cannot write any. Importing leaves what is used,
# and shows that the trimming above has left what `serve` and `watch` need.
RUN rm -rf /usr/local/lib/python*/site-packages/* /usr/local/bin/pip* \
 && python -c 'import webhook.commands.arguments, webhook.commands.serve, webhook.commands.watch, webhook.cluster.rotation'
USER 65532:65532
ENTRYPOINT ["startgate"]
CMD ["serve", "--host", "0.0.0.0"]
