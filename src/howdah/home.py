"""Where Howdah keeps history, named clusters and caches."""

import os
from pathlib import Path


def data_folder() -> Path:
    """Private to the user, since it holds settings and failed records."""
    return _folder(cache=False)


def cache_folder() -> Path:
    """Safe to delete between runs."""
    return _folder(cache=True)


def _folder(*, cache: bool) -> Path:
    if home := os.environ.get("HOWDAH_HOME"):
        folder = Path(home, "cache" if cache else "data").absolute()
    else:
        import platformdirs

        folder = (platformdirs.user_cache_path if cache else platformdirs.user_data_path)("howdah", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
