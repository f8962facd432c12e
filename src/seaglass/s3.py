"""Objects under one prefix of an S3 bucket, on any endpoint that the AWS_* variables name."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from seaglass.atomic import replacing
from seaglass.errors import InputError, SeaglassError
from seaglass.progress import progress_bar
from seaglass.redaction import redact

if TYPE_CHECKING:
    from boto3.s3.transfer import TransferConfig
    from botocore.exceptions import ClientError
    from mypy_boto3_s3 import S3Client

SCHEME = "s3://"
PARALLEL_OBJECTS = 16
PARALLEL_PARTS = 4
PAGE_SIZE = 1000
ATTEMPTS = 4
CONNECT_SECONDS = 5
READ_SECONDS = 30

_BUCKET_NAME = re.compile(r"[\w.-]{1,255}", re.ASCII)
_CREDENTIALS_FIX = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"


@dataclass(frozen=True)
class Entry:
    """key: relative to the bucket's prefix. modified: seconds since the epoch."""

    key: str
    size: int
    etag: str
    modified: float


class Bucket:
    """`s3://bucket/prefix`. It holds no connection, so threads and processes can share it."""

    def __init__(self, url: str) -> None:
        name, _, prefix = url[len(SCHEME) :].partition("/")
        if not url.lower().startswith(SCHEME) or not _BUCKET_NAME.fullmatch(name):
            # The address is not quoted: a secret key in it can hold any character.
            raise InputError(
                "An S3 address must look like s3://bucket/prefix. Credentials go in "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL."
            )
        self._name = name
        self._prefix = _as_folder(prefix)
        self.url = f"{SCHEME}{name}/{self._prefix}".rstrip("/")

    def list(self, folder: str = "") -> list[Entry]:
        """Every object under the folder, at any depth, less the markers of empty folders."""
        with self._request(folder) as client:
            pages = client.get_paginator("list_objects_v2").paginate(
                Bucket=self._name,
                Prefix=self._prefix + _as_folder(folder),
                PaginationConfig={"PageSize": PAGE_SIZE},
            )
            return [
                Entry(
                    found["Key"].removeprefix(self._prefix),
                    found["Size"],
                    found.get("ETag", "").strip('"'),
                    found["LastModified"].timestamp(),
                )
                for page in pages
                for found in page.get("Contents", [])
                if not found["Key"].endswith("/")
            ]

    def entry(self, key: str) -> Entry | None:
        """One object, or None if the bucket is there and the object is not."""
        with self._request(key) as client:
            try:
                found = client.head_object(Bucket=self._name, Key=self._prefix + key)
            except client.exceptions.ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] != HTTPStatus.NOT_FOUND:
                    raise
                # HEAD answers 404 for a missing bucket too; a listing tells the two apart.
                client.list_objects_v2(Bucket=self._name, Prefix=self._prefix + key, MaxKeys=1)
                return None
        etag = found.get("ETag", "").strip('"')
        return Entry(key, found["ContentLength"], etag, found["LastModified"].timestamp())

    def exists(self, key: str) -> bool:
        return self.entry(key) is not None

    def download(self, files: Mapping[str, Path]) -> None:
        """Each file appears whole or not at all."""

        def download_one(key: str) -> None:
            with (
                self._request(key) as client,
                replacing(files[key]) as temporary,
                temporary.open("wb") as file,
            ):
                client.download_fileobj(self._name, self._prefix + key, file, Config=_transfer())

        self._for_each(download_one, [*files], "Downloading")

    def upload(self, files: Mapping[str, Path]) -> None:
        def upload_one(key: str) -> None:
            with self._request(key) as client, files[key].open("rb") as file:
                client.upload_fileobj(file, self._name, self._prefix + key, Config=_transfer())

        self._for_each(upload_one, [*files], "Uploading")

    def delete(self, keys: Sequence[str]) -> None:
        """Keys that are not there are ignored."""

        # Not the batch call: servers disagree on which checksum header it must carry.
        def delete_one(key: str) -> None:
            with self._request(key) as client:
                client.delete_object(Bucket=self._name, Key=self._prefix + key)

        self._for_each(delete_one, keys, "Deleting")

    def _for_each(self, work: Callable[[str], None], keys: Sequence[str], label: str) -> None:
        if not keys:
            return
        # The client takes a while to build, so it is built before the threads all want one.
        with self._request(""), _advancing(label, len(keys)) as advance:
            for _ in _in_parallel(work, keys):
                advance()

    @contextmanager
    def _request(self, key: str) -> Iterator[S3Client]:
        """A client, whose failures become messages that name the object."""
        from boto3.exceptions import Boto3Error
        from botocore import exceptions

        where = f"{self.url}/{key}".rstrip("/")
        try:
            yield _client()
        except exceptions.ClientError as error:
            raise _refusal(error, self._name, where) from error
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
            raise InputError(f"No credentials for {where}. {_CREDENTIALS_FIX}.") from error
        except (exceptions.ProfileNotFound, exceptions.ConfigParseError) as error:
            raise InputError(f"Cannot use {where}: {error}. Check AWS_PROFILE.") from error
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise SeaglassError(
                f"Cannot reach {where} ({type(error).__name__}). "
                "Check the network and AWS_ENDPOINT_URL."
            ) from error
        except (exceptions.BotoCoreError, Boto3Error, OSError) as error:
            raise SeaglassError(f"Cannot use {where}: {_one_line(error)}") from error


def _as_folder(prefix: str) -> str:
    return f"{prefix.strip('/')}/" if prefix.strip("/") else ""


def _one_line(error: Exception) -> str:
    return redact(" ".join(str(error).split()))


def _refusal(error: ClientError, bucket: str, where: str) -> SeaglassError:
    """Only the error's code is quoted, since a server's own text may repeat the access key."""
    code = error.response.get("Error", {}).get("Code", "no code")
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    if code == "NoSuchBucket":
        return InputError(f"There is no bucket {bucket!r}. Check its name and AWS_ENDPOINT_URL.")
    if status == HTTPStatus.NOT_FOUND:
        return InputError(f"{where} does not exist.")
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or "Token" in code:
        return InputError(f"Access to {where} was denied ({code}). {_CREDENTIALS_FIX}.")
    return SeaglassError(f"The S3 server failed a request for {where} ({code}).")


@contextmanager
def _advancing(label: str, total: int) -> Iterator[Callable[[], None]]:
    """A progress bar, unless the objects all go at once and it would say nothing."""
    if total <= PARALLEL_OBJECTS:
        yield lambda: None
    else:
        with progress_bar(label, total) as advance:
            yield advance


def _in_parallel(work: Callable[[str], None], keys: Iterable[str]) -> Iterator[None]:
    """Only a few keys wait at a time, so the first failure stops the rest."""
    pending: deque[Future[None]] = deque()
    pool = ThreadPoolExecutor(PARALLEL_OBJECTS)
    try:
        for key in keys:
            pending.append(pool.submit(work, key))
            if len(pending) > 2 * PARALLEL_OBJECTS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _transfer() -> TransferConfig:
    from boto3.s3.transfer import TransferConfig

    return TransferConfig(max_concurrency=PARALLEL_PARTS)


def _client() -> S3Client:
    settings = frozenset((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
    return _client_for(os.getpid(), settings)


@lru_cache(maxsize=4)
def _client_for(process: int, settings: frozenset[tuple[str, str]]) -> S3Client:
    """The arguments only key the cache: a forked child must not use its parent's sockets."""
    import boto3
    from botocore.config import Config

    config = Config(
        connect_timeout=CONNECT_SECONDS,
        read_timeout=READ_SECONDS,
        max_pool_connections=PARALLEL_OBJECTS * PARALLEL_PARTS,
        retries={"mode": "standard"},
    )
    if "AWS_MAX_ATTEMPTS" not in os.environ:
        config = config.merge(Config(retries={"mode": "standard", "total_max_attempts": ATTEMPTS}))
    try:
        return boto3.Session().client("s3", config=config)
    except ValueError as error:
        raise InputError(
            "The AWS_* settings are not valid. AWS_ENDPOINT_URL must look like https://host:port, "
            "and AWS_DEFAULT_REGION like eu-west-1."
        ) from error
