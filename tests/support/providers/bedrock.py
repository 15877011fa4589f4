"""Bedrock's Converse API. Only requests are read, so a test must stage the answer."""

from tests.support.providers.format import KEY, Format, only


class Bedrock(Format):
    model = "bedrock/us.anthropic.claude-sonnet-5"
    path = "/model/.+/converse-stream"

    def key_in(self, headers):
        return KEY if f"Credential={KEY}/" in headers.get("Authorization", "") else None

    def check(self, body):
        fields = "additionalModelRequestFields additionalModelResponseFieldPaths"
        only(body, f"messages system inferenceConfig toolConfig {fields}", "request")

    def error(self, status, message):
        return {"message": message}
