"""A connection to a bucket, from Hadoop's fs.s3a.* settings and, under those, the AWS_* variables."""

from __future__ import annotations

import os
from datetime import timedelta
from typing import Any

from obstore.store import S3Store

from howdah.conf import Configuration
from howdah.errors import UsageError

_KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_SKIP_SIGNATURE")
_CONTAINER_VARIABLES = ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI")
_ENCRYPTIONS = {"AES256": "AES256", "SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"}
CREDENTIALS_ADVICE = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or fs.s3a.access.key and fs.s3a.secret.key."


class BucketSettings:
    """`fs.s3a.bucket.NAME.x` wins over `fs.s3a.x`, as in Hadoop."""

    def __init__(self, bucket: str, conf: Configuration) -> None:
        self._bucket = bucket
        self._conf = conf

    def key(self, name: str) -> str:
        own = f"fs.s3a.bucket.{self._bucket}.{name}"
        return own if own in self._conf else f"fs.s3a.{name}"

    def connect(self) -> S3Store:
        options = {**self._address(), **self._credentials(), **self._encryption()}
        return S3Store(
            self._bucket,
            # Copying gigabytes within a bucket is one request, so it is silence that has the short limit.
            client_options={"allow_http": True, "connect_timeout": "5s", "read_timeout": "200s", "timeout": "6h"},
            retry_config={
                "max_retries": self._conf.integer(self.key("attempts.maximum"), 5),
                "retry_timeout": timedelta(minutes=3),
            },
            **options,
        )

    def _text(self, name: str) -> str:
        return self._conf.get(self.key(name), "").strip()

    def _address(self) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if region := self._text("endpoint.region"):
            options["region"] = region
        if endpoint := self._text("endpoint"):
            is_secure = self._conf.flag(self.key("connection.ssl.enabled"), True)
            scheme, _, host = endpoint.rpartition("://")
            # The bucket goes in the path, which every store accepts, unless the settings say otherwise.
            in_host = not self._conf.flag(self.key("path.style.access"), True)
            url = f"{scheme or ('https' if is_secure else 'http')}://{f'{self._bucket}.' if in_host else ''}{host}"
            # Both names, or else AWS_ENDPOINT_URL_S3 would win.
            options.update(endpoint=url, aws_endpoint_url_s3=url, virtual_hosted_style_request=in_host)
        return options

    def _credentials(self) -> dict[str, Any]:
        if self._text("aws.credentials.provider").endswith("AnonymousAWSCredentialsProvider"):
            return {"skip_signature": True}
        key, secret = self._text("access.key"), self._text("secret.key")
        if bool(key) != bool(secret):
            raise UsageError(f"Set both {self.key('access.key')} and {self.key('secret.key')}, or neither.")
        if key:  # As a provider, so that AWS_SESSION_TOKEN is not sent with keys that it does not belong to.
            token = self._text("session.token") or None
            keys = {"access_key_id": key, "secret_access_key": secret, "token": token, "expires_at": None}
            return {"credential_provider": lambda: keys}
        has_source = any(map(os.environ.get, _KEY_VARIABLES + _CONTAINER_VARIABLES))
        # The library would ask the machine's metadata service even so.
        if not has_source and os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
            raise UsageError(f"There are no credentials for the bucket {self._bucket}. {CREDENTIALS_ADVICE}")
        return {}

    def _encryption(self) -> dict[str, Any]:
        """One that cannot be honoured is refused, lest data be stored with less protection than was asked for."""
        name = "encryption.algorithm" if self._text("encryption.algorithm") else "server-side-encryption-algorithm"
        if not (algorithm := self._text(name)):
            return {}
        if algorithm not in _ENCRYPTIONS:
            raise UsageError(f"{self._conf.describe(self.key(name))} is not supported. Use {', '.join(_ENCRYPTIONS)}.")
        key = self._text("encryption.key") or self._text("server-side-encryption.key")
        return {"server_side_encryption": _ENCRYPTIONS[algorithm], **({"sse_kms_key_id": key} if key else {})}
