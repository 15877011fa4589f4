"""Export formats: HTML, pull request text, ATIF and OpenTelemetry."""
