"""A store's files in a bucket of any S3 server, set up by the usual AWS_ variables."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import urllib3
from minio import Minio, credentials
from minio.error import InvalidResponseError, S3Error, ServerError

from foldkiln.errors import SetupError, Unavailable
from foldkiln.files import CHUNK_BYTES
from foldkiln.runtime.backend import Entry

_PART_BYTES = 16 * 2**20
# About 12 s in all. A longer outage ends the task, which its runner then starts again.
_RETRIES = urllib3.Retry(total=6, backoff_factor=0.2, status_forcelist=[429, 500, 502, 503, 504])


class Bucket:
    threads, poll_s = 8, 1.0

    def __init__(self, location: str) -> None:
        self.location, url = location, urlsplit(location)
        self._bucket, self._prefix = url.netloc, "".join(f"{part}/" for part in url.path.split("/") if part)
        self._region = os.environ.get("AWS_REGION") or "us-east-1"
        self._endpoint = os.environ.get("AWS_ENDPOINT_URL") or f"https://s3.{self._region}.amazonaws.com"
        self._credentials: credentials.Provider = credentials.EnvAWSProvider()
        if not (os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY")):
            # This provider falls back to asking the cloud's metadata address, so it is never the default.
            if os.environ.get("FOLDKILN_S3_IAM") != "1":
                raise SetupError(f"{location} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or FOLDKILN_S3_IAM=1")
            self._credentials = credentials.IamAwsProvider(region=self._region)
        endpoint = urlsplit(self._endpoint)
        if endpoint.scheme not in ("http", "https"):
            raise SetupError(f"AWS_ENDPOINT_URL must start with https:// or http://, and is {self._endpoint!r}")
        pool = urllib3.PoolManager(
            maxsize=64,
            timeout=urllib3.Timeout(connect=5, read=60),
            retries=_RETRIES,
            ca_certs=os.environ.get("AWS_CA_BUNDLE"),
        )
        with self._translated():
            self._client = Minio(
                endpoint.netloc,
                secure=endpoint.scheme == "https",
                region=self._region,
                credentials=self._credentials,
                http_client=pool,
            )

    def scratch(self) -> Path:
        return Path(tempfile.gettempdir())

    def publish(self, file: Path, path: str) -> None:
        def put() -> None:
            self._client.fput_object(self._bucket, self._prefix + path, str(file), part_size=_PART_BYTES)

        with self._translated():
            try:
                put()
            except S3Error as error:
                if error.code != "NoSuchBucket":
                    raise
                # Another writer may have made it meanwhile; if nobody could, the second try says so.
                with suppress(S3Error):
                    self._client.make_bucket(self._bucket)
                put()

    def read(self, path: str) -> Iterator[bytes]:
        with self._translated(missing_is_fine=True):
            response = self._client.get_object(self._bucket, self._prefix + path)
            try:
                yield from response.stream(CHUNK_BYTES)
                return
            finally:
                response.close()
                response.release_conn()
        raise FileNotFoundError(path)

    def exists(self, path: str) -> bool:
        with self._translated(missing_is_fine=True):
            self._client.stat_object(self._bucket, self._prefix + path)
            return True
        return False

    def remove(self, path: str) -> None:
        with self._translated(missing_is_fine=True):
            self._client.remove_object(self._bucket, self._prefix + path)

    def names(self, folder: str) -> list[str]:
        return [Path(entry.path).name for entry in self._listed(folder, recursive=False)]

    def walk(self, folder: str) -> Iterator[Entry]:
        return self._listed(folder, recursive=True)

    def arrow(self) -> tuple[Any, str]:
        from pyarrow.fs import S3FileSystem

        keys = self._credentials.retrieve()
        system = S3FileSystem(
            access_key=keys.access_key,
            secret_key=keys.secret_key,
            session_token=keys.session_token,
            region=self._region,
            endpoint_override=self._endpoint,
            tls_ca_file_path=os.environ.get("AWS_CA_BUNDLE"),
        )
        return system, f"{self._bucket}/{self._prefix}".rstrip("/")

    def _listed(self, folder: str, recursive: bool) -> Iterator[Entry]:
        with self._translated(missing_is_fine=True):
            for item in self._client.list_objects(self._bucket, f"{self._prefix}{folder}/", recursive):
                written_at = item.last_modified.timestamp() if item.last_modified else 0
                yield Entry(str(item.object_name).removeprefix(self._prefix), written_at, item.size or 0)

    @contextmanager
    def _translated(self, missing_is_fine: bool = False) -> Iterator[None]:
        try:
            yield
        except S3Error as error:
            if not (missing_is_fine and error.code in ("NoSuchKey", "NoSuchBucket")):
                raise SetupError(f"the store {self.location} refused a request: {error.message}") from error
        except (urllib3.exceptions.HTTPError, ServerError, InvalidResponseError) as error:
            cause = getattr(error, "reason", error)
            raise Unavailable(f"the store {self.location} at {self._endpoint} does not answer: {cause}") from error
        except ValueError as error:
            raise SetupError(f"cannot use the store {self.location} at {self._endpoint}: {error}") from error
