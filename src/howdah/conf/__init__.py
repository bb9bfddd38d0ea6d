"""Hadoop's configuration: layers of settings, each of which knows where it came from."""

from howdah.conf.configuration import Configuration, Layer, Setting
from howdah.conf.sites import load_configuration

__all__ = ["Configuration", "Layer", "Setting", "load_configuration"]
