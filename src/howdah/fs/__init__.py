"""Local files, HDFS and object stores behind one small interface."""

from howdah.fs.filesystem import FileStatus, FileSystem
from howdah.fs.storage import Storage
from howdah.fs.uri import Uri

__all__ = ["FileStatus", "FileSystem", "Storage", "Uri"]
