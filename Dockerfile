FROM python:3.11-slim
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
ENV UV_PROJECT_ENVIRONMENT=/opt/threadkeep
RUN uv sync --locked --no-cache --no-dev --no-editable --extra web --extra postgres

# The home folder holds the SQLite file, unless THREADKEEP_DB names another database, and the embedding model.
RUN useradd --create-home --home-dir /data threadkeep
USER threadkeep
WORKDIR /data
VOLUME /data
ENV PATH=/opt/threadkeep/bin:$PATH

EXPOSE 8765
HEALTHCHECK --start-period=60s CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8765/health')"]
ENTRYPOINT ["threadkeep"]
CMD ["serve", "--host", "0.0.0.0", "--no-open"]
