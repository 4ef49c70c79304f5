"""Public data sets, downloaded, checked and unpacked by Pooch."""

import logging
from pathlib import Path
from typing import NamedTuple

import pooch

from kaug import storage
from kaug.errors import KaugError
from kaug.progress import log


class Download(NamedTuple):
    url: str
    sha256: str
    credit: str


DOWNLOADS = {
    "20newsgroups": Download(
        "https://ndownloader.figshare.com/files/5975967",  # the copy that scikit-learn uses
        "8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610",
        "20 Newsgroups, collected by Ken Lang and split by date by Jason Rennie",
    ),
}
_RECEIPT = ".kaug-sha256"


def fetch(name: str, folder: Path | None = None, mirror: str | None = None) -> Path:
    """Make `folder` hold the data set. It appears whole or not at all, and is not downloaded twice."""
    if name not in DOWNLOADS:
        raise KaugError(f"There is no download {name!r}. Choose from: {', '.join(DOWNLOADS)}.")
    download, folder = DOWNLOADS[name], (folder or Path(name)).expanduser()
    if (folder / _RECEIPT).is_file() and (folder / _RECEIPT).read_text() == download.sha256:
        return folder
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise KaugError(f"{folder} exists and is left alone. Choose another folder with -o.")
    url = mirror or download.url
    log.info("Downloading %s from %s", download.credit, url)
    pooch.get_logger().setLevel(logging.WARNING)
    with storage.aside(folder) as draft:
        try:
            pooch.retrieve(url, download.sha256, "archive", draft, processor=pooch.Untar(extract_dir="content"))
        except ValueError as error:
            raise KaugError(f"{url} did not give the expected file, so nothing was kept. {error}") from error
        except OSError as error:
            raise KaugError(
                f"{url} could not be downloaded ({error}). Try on a login node, or use --mirror."
            ) from error
        (draft / "content" / _RECEIPT).write_text(download.sha256)
        (draft / "content").rename(folder.resolve())
    return folder
