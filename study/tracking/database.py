"""The results folder's own `mlflow.db`. Reading it takes no import of MLflow."""

import itertools
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from sedcore.files import digest, replacing
from study.tracking.artifacts import link_copies
from study.tracking.entry import Held

BUSY_SECONDS = 60
BAD_CONTENT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
HOLDERS_OF_PATHS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
}
OUR_TAGS = """
    SELECT run_uuid, status, start_time, artifact_uri, json_group_object(key, value)
    FROM experiments JOIN runs USING (experiment_id) JOIN tags USING (run_uuid)
    WHERE experiments.name = ? AND artifact_location = ? AND runs.lifecycle_stage = 'active'
    GROUP BY run_uuid HAVING max(key = 'sed_study.identity')
"""


class Database:
    def __init__(self, out: Path) -> None:
        self.out = out.resolve()
        self.path, self.artifacts = self.out / "mlflow.db", self.out / "mlartifacts"

    @property
    def uri(self) -> str:
        return _uri(self.path)

    def artifact_uri(self, experiment: str) -> str:
        return (self.artifacts / digest(experiment)).as_uri()

    def runs(self, experiment: str) -> list[Held]:
        """With their tags alone. None are given if the database needs `prepare`."""
        if not self._is_usable():
            return []
        with _opened(self.path) as database:
            rows = database.execute(OUR_TAGS, (experiment, self.artifact_uri(experiment)))
            return [
                Held(run, status, start, uri, json.loads(tags))
                for run, status, start, uri, tags in rows
            ]

    def prepare(self, tell: Callable[[str], None]) -> None:
        """Leaves a sound database of the installed MLflow's schema, which knows where it lies."""
        if self._is_usable() and not self._earlier_places():
            return  # without a lock, which a read-only folder would refuse
        with FileLock(self.out / "ledger" / ".mlflow.lock"):
            if self.path.exists() and not _passes(self.path, _is_intact):
                tell(f"{self.path} was damaged, and is rebuilt. {self._set_aside('damaged')}")
            if not _passes(self.path, _is_sealed):
                self._renew(tell)
            self._follow_the_folder()

    def _is_usable(self) -> bool:
        return _passes(self.path, _is_sealed) and _passes(self.path, _is_intact)

    def _renew(self, tell: Callable[[str], None]) -> None:
        # Built elsewhere, because a database whose migration was cut short never opens again.
        with tempfile.TemporaryDirectory(prefix="sed-") as scratch:
            new = Path(scratch) / "new.db"
            if self.path.exists():
                shutil.copyfile(self.path, old := Path(scratch) / "old.db")
                before = _schema(old)
                if not (_opens(old) or (_upgrade(old) and _opens(old))):
                    kept = self._set_aside("unreadable")
                    tell(f"This MLflow cannot read {self.path}, so it is rebuilt. {kept}")
                elif _schema(old) == before:
                    _put_seal(self.path)
                    return
                else:
                    new = old
                    tell(f"{self.path} is upgraded for this MLflow. {self._set_aside('older')}")
            if not new.exists():
                from mlflow import MlflowClient

                MlflowClient(_uri(new)).search_experiments()
            _put_seal(new)
            self._journal.unlink(missing_ok=True)  # a deleted database's would damage this one
            with replacing(self.path) as partial:
                shutil.copyfile(new, partial)

    @property
    def _journal(self) -> Path:
        return self.out / "mlflow.db-journal"

    def _set_aside(self, why: str) -> str:
        names = (self.out / f"mlflow.{why}-{number}.db" for number in itertools.count(1))
        kept = self.path.rename(next(name for name in names if not name.exists()))
        return f"The earlier file, with anything that you added to it, is kept as {kept.name}."

    def _earlier_places(self) -> set[str]:
        with _opened(self.path) as database:
            rows = database.execute("SELECT name, artifact_location FROM experiments").fetchall()
        ours = (uri for name, uri in rows if str(uri).endswith(f"/mlartifacts/{digest(name)}"))
        return {uri.rpartition("/")[0] for uri in ours} - {self.artifacts.as_uri()}

    def _follow_the_folder(self) -> None:
        """MLflow stores absolute paths, which a move or a copy leaves pointing at the original."""
        for there in self._earlier_places():
            link_copies(self.out, self.artifacts)
            with _opened(self.path) as database:
                for table, column in HOLDERS_OF_PATHS.items():
                    database.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:there)) "
                        f"WHERE instr({column}, :there) = 1",
                        {"here": self.artifacts.as_uri(), "there": f"{there}/"},
                    )


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    existing = f"{path.as_uri()}?mode=rw"
    with closing(sqlite3.connect(existing, BUSY_SECONDS, uri=True)) as database, database:
        yield database


def _passes(path: Path, check: Callable[[sqlite3.Connection], bool]) -> bool:
    """Raises if the file is locked or out of reach, which says nothing of its content."""
    if not path.exists():
        return False
    try:
        with _opened(path) as database:
            database.text_factory = bytes
            return check(database)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in BAD_CONTENT:
            return False
        raise
    except UnicodeDecodeError:  # of a message that quotes the damage
        return False


def _is_intact(database: sqlite3.Connection) -> bool:
    return database.execute("PRAGMA quick_check(1)").fetchall() == [(b"ok",)]


def _is_sealed(database: sqlite3.Connection) -> bool:
    return database.execute("PRAGMA user_version").fetchall() == [(_seal(database),)]


def _uri(path: Path) -> str:
    from sqlalchemy import URL  # its releases differ on how a path is quoted

    return URL.create("sqlite", database=str(path)).render_as_string()


def _seal(database: sqlite3.Connection) -> int:
    """Says that the installed MLflow has opened this schema."""
    revision = database.execute("SELECT CAST(version_num AS BLOB) FROM alembic_version").fetchall()
    return zlib.crc32(f"{version('mlflow')} {revision}".encode()) >> 1


def _put_seal(path: Path) -> None:
    with _opened(path) as database:
        database.execute(f"PRAGMA user_version = {_seal(database)}")


def _schema(path: Path) -> list[tuple[str]]:
    with _opened(path) as database:
        tables = database.execute("SELECT name FROM sqlite_master ORDER BY name").fetchall()
        if ("alembic_version",) in tables:
            tables += database.execute("SELECT version_num FROM alembic_version")
        return tables


def _opens(path: Path) -> bool:
    from mlflow import MlflowClient

    try:
        MlflowClient(_uri(path)).search_experiments()
    except Exception:  # MLflow's, Alembic's or SQLAlchemy's
        return False
    return True


def _upgrade(path: Path) -> bool:
    command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", _uri(path)]
    return subprocess.run(command, capture_output=True).returncode == 0
