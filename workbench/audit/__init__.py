"""Read-only uses of a log: replay, bundles, the timeline, `why` and exports."""
