"""Real database servers, started on loopback for the tests that need one."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

NO_POSTGRES = "PostgreSQL with pgvector is not on PATH (see docs/testing.md)"
NO_PGBOUNCER = "pgbouncer is not on PATH (see docs/testing.md)"
NO_VALKEY = "valkey-server is not on PATH (see docs/testing.md)"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, process, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError(f"{process.args[0]} did not start")


class PostgresServer:
    def __init__(self, durable=False):
        self.port = free_port()
        self._settings = (
            f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300"
        )
        self._settings += "" if durable else " -c fsync=off"
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    @staticmethod
    def installed():
        if not (shutil.which("initdb") and shutil.which("pg_config")):
            return False
        shared = subprocess.check_output(["pg_config", "--sharedir"], text=True).strip()
        return Path(shared, "extension", "vector.control").exists()

    def __enter__(self):
        self._folder = tempfile.mkdtemp()
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", f"{self._folder}/log", "-o", self._settings)

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "fast")

    def url(self, name):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def database(self, name, encoding="UTF8"):
        self._execute(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
        yield self.url(name)
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, sql):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql)

    def _run(self, *command):
        subprocess.run(
            [*command, "-D", f"{self._folder}/data"], check=True, user=self._user, cwd="/", capture_output=True
        )


class PgBouncer:
    """In transaction mode, with few server connections, so that its clients must share them."""

    def __init__(self, postgres, connections):
        self.port, self._postgres, self._connections = free_port(), postgres, connections

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp())
        self._folder.chmod(0o755)
        (self._folder / "users").write_text('"postgres" ""')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {self._folder / 'users'}\n"
            f"pool_mode = transaction\ndefault_pool_size = {self._connections}\nserver_round_robin = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._process = subprocess.Popen(["pgbouncer", "-q", self._folder / "pgbouncer.ini"], user=user, cwd="/")
        wait_for_port(self.port, self._process)
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def before(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")


class ValkeyServer:
    def __init__(self):
        self.port = free_port()
        self.url = f"valkey://127.0.0.1:{self.port}"

    def __enter__(self):
        self._folder = tempfile.mkdtemp()
        self._start()
        return self

    def __exit__(self, *error):
        self._stop()
        shutil.rmtree(self._folder)

    def restart(self, with_its_data):
        self._stop()
        if not with_its_data:
            Path(self._folder, "dump.rdb").unlink()
        self._start()

    def _start(self):
        command = ["valkey-server", "--bind", "127.0.0.1", "--port", str(self.port), "--dir", self._folder]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for_port(self.port, self._process)

    def _stop(self):
        self._process.terminate()  # it saves its data as it ends
        self._process.wait()
