"""The name under which the audit asks for a run's alarms."""

from sitemapper.watch.trust import alarms as alarms
