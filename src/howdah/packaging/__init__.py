"""A job with its modules and libraries: as archives for a cluster's nodes, or as one file."""

from howdah.packaging.archives import Archive
from howdah.packaging.bundles import Bundle, bundle
from howdah.packaging.targets import Node, Target, corrected, target_for

__all__ = ["Archive", "Bundle", "Node", "Target", "bundle", "corrected", "target_for"]
